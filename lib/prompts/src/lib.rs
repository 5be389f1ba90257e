//! All the text that kb writes for a worker to read.

pub mod brief;
pub mod facts;
pub mod handover;
pub mod news;
mod preface;
pub mod surprises;
