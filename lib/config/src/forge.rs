//! The keys of `[repo.NAME]` that are about its forge.

use crate::Secret;
use kb_board::time::Window;

kb_board::names! {
    #[derive(Default)]
    pub enum ForgeKind {
        #[default]
        Github = "github",
        Gitea = "gitea",
    }
}

#[derive(Debug, Clone, Default)]
pub struct ForgeSettings {
    pub kind: ForgeKind,
    pub url: Option<String>,
    pub token: Option<Secret>,
    pub every: Option<Window>,
    /// Issues with this label become tasks for `assignee`.
    pub label: Option<String>,
    pub assignee: Option<String>,
}

impl ForgeSettings {
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let is_an_address =
            |url: &String| url.starts_with("https://") || url.starts_with("http://");
        if matches!(self.token, Some(Secret::Given(_))) {
            Err(r#"may not hold its `forge_token`; write { env = "NAME" } or { file = "PATH" }"#)
        } else if self.kind == ForgeKind::Gitea && self.token.is_none() {
            Err(r#"needs a `forge_token` for Gitea, such as { file = "~/.config/kb/token" }"#)
        } else if self.url.as_ref().is_some_and(|url| !is_an_address(url) || url.contains('@')) {
            Err(
                r#"needs the server's address as its `forge_url`, such as "https://git.example.com""#,
            )
        } else if self.label.is_some() != self.assignee.is_some() {
            Err(
                "needs both `label` and `assignee`, the profile that works on issues with that label",
            )
        } else if self
            .label
            .as_ref()
            .is_some_and(|label| label.trim().is_empty() || label.contains(','))
        {
            Err("needs one name, with no comma, as its `label`")
        } else {
            Ok(())
        }
    }
}
