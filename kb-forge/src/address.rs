//! Where a git remote's repository is on its forge, and the token for that.

use crate::failure::needs_person;
use anyhow::Result;
use kb_config::ForgeSettings;
use kb_git::Git;
use kb_host::Home;
use std::process::{Command, Stdio};
use url::Url;

#[derive(Debug, PartialEq)]
pub struct Address {
    /// The server's, with no slash at its end.
    pub server: String,
    /// `owner/name`.
    pub repository: String,
}

impl Address {
    pub fn of(repo: &Git, remote: &str, settings: &ForgeSettings) -> Result<Self> {
        // `insteadOf` may turn a short name into the address, or the address into a mirror's path.
        let urls = [repo.run(["remote", "get-url", "--", remote]).ok(), repo.remote_url(remote)];
        let found = urls.iter().flatten().find_map(|url| Self::parse(url, host_behind_alias));
        let mut address = found.ok_or_else(|| {
            needs_person(
                format_args!("the remote {remote} is not a repository on a server"),
                format_args!("give it the forge's address with `git remote set-url {remote} URL`"),
            )
        })?;
        if let Some(server) = &settings.url {
            address.server = server.trim_end_matches('/').into();
        }
        Ok(address)
    }

    fn parse(remote: &str, real_host: impl Fn(&str) -> String) -> Option<Self> {
        let url = match remote.split_once(':') {
            Some((host, path)) if !path.starts_with("//") && !host.contains('/') => {
                Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/')))
            }
            _ => Url::parse(remote),
        };
        let url = url.ok()?;
        let mut parts = url.path().trim_end_matches('/').trim_end_matches(".git").rsplitn(3, '/');
        let (name, owner, prefix) = (parts.next()?, parts.next()?, parts.next()?);
        let host = url.host_str()?;
        let server = match url.scheme() {
            "http" | "https" => format!("{}{prefix}", url.origin().ascii_serialization()),
            // GitHub has the first name for ssh over port 443.
            _ => format!("https://{}", real_host(host).replace("ssh.github.com", "github.com")),
        };
        Some(Self { server, repository: format!("{owner}/{name}") })
    }

    /// With its port, if it has one.
    pub fn host(&self) -> &str {
        self.server.split('/').nth(2).unwrap_or_default()
    }

    pub fn token(&self, home: &Home, settings: &ForgeSettings) -> Result<String> {
        if let Some(secret) = &settings.token {
            let cure = "put the token there, for whatever runs the tick";
            return home
                .reveal(secret)
                .map_err(|why| needs_person(format_args!("`forge_token`: {why}"), cure));
        }
        let host = self.host();
        stdout(Command::new("gh").args(["auth", "token", "--hostname", host])).ok_or_else(|| {
            needs_person(
                format_args!("`gh` is not installed, or has no login for {host}"),
                format_args!(
                    "run `gh auth login --hostname {host}`, or set `forge_token` in the [repo.NAME]; \
                     for Gitea or Forgejo, set `forge = \"gitea\"` there too"
                ),
            )
        })
    }
}

/// What the user's ssh config makes of a name.
fn host_behind_alias(name: &str) -> String {
    let settings = stdout(Command::new("ssh").args(["-G", "--", name])).unwrap_or_default();
    settings.lines().find_map(|line| line.strip_prefix("hostname ")).unwrap_or(name).into()
}

fn stdout(command: &mut Command) -> Option<String> {
    let output =
        command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned()).filter(|text| !text.is_empty())
}

#[test]
fn each_form_of_a_remote_gives_its_server_and_repository() {
    let real_host = |name: &str| name.replace("work-alias", "github.com");
    for (remote, server) in [
        ("git@work-alias:acme/shop.git", Some("https://github.com")),
        ("work-alias:/acme/shop", Some("https://github.com")),
        ("ssh://git@ssh.github.com:443/acme/shop.git", Some("https://github.com")),
        ("https://me:secret@github.com/acme/shop.git/", Some("https://github.com")),
        ("http://localhost:3000/git/acme/shop", Some("http://localhost:3000/git")),
        ("/srv/acme/shop.git", None),
        ("file:///srv/acme/shop.git", None),
        ("git@example.com:shop.git", None),
    ] {
        let expected =
            server.map(|server| Address { server: server.into(), repository: "acme/shop".into() });
        assert_eq!(Address::parse(remote, real_host), expected, "{remote}");
    }
}
