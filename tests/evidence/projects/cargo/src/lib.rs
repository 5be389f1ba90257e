//! A very small shop.

pub mod price;
pub mod text;
