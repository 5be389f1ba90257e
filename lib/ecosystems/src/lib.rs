//! What kb knows of each language's tools. All of it is in `ecosystems.toml`.

mod proposal;
mod settings;
mod table;

pub use proposal::{Proposal, proposals};
pub use settings::{names_certificates, without_logins};

pub use table::{Ecosystem, SettingsFile, all, is_read_by_installers, manifests, sources, tests};
