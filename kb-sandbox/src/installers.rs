//! What a project's tools need in a sandbox: the user's registries and certificates, with no token, and their toolchains.

use crate::job::{Job, expanded};
use crate::keys::Variables;
use anyhow::Result;
use kb_board::Network;
use kb_ecosystems::{Ecosystem, SettingsFile, names_certificates, without_logins};
use kb_host::read_plain;
use kb_host::sandbox::{Mount, Mounts, PROXY_PORT};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use wildmatch::WildMatch;

const LONGEST: usize = 1 << 20;

/// What the user has let in by name stands as it is. The folder can go once the sandbox is made.
pub fn add(job: &Job, mounts: &mut Mounts, env: &mut Variables) -> Result<TempDir> {
    let copies = tempfile::tempdir()?;
    let inherited =
        Vec::from_iter(std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()));
    for ecosystem in kb_ecosystems::all() {
        for pattern in ecosystem.variables.split_whitespace().map(WildMatch::new) {
            for name in inherited.iter().chain(job.env.keys()).filter(|name| pattern.matches(name))
            {
                let Some(value) = job.variable(name) else { continue };
                add_certificates(mounts, name, &value);
                env.entry(name.into()).or_insert(without_logins(&value).into());
            }
        }
        for (name, value) in &ecosystem.set {
            if let Some(value) = filled(job, value) {
                env.entry(name.into()).or_insert(value.into());
            }
        }
        for file in &ecosystem.settings {
            add_settings(job, ecosystem, file, copies.path(), mounts)?;
        }
        mounts.read(ecosystem.read.iter().filter_map(|path| place(job, path)));
        if let Some(folder) = ecosystem.toolchains.iter().find_map(|path| place(job, path)) {
            add_toolchains(&folder, mounts, env)?;
        }
    }
    Ok(copies)
}

/// A path of the table, if the user has anything there.
fn place(job: &Job, path: &str) -> Option<PathBuf> {
    let found = match path.strip_prefix('$') {
        Some(rest) => {
            let mut parts = rest.split('/');
            let top = PathBuf::from(job.variable(parts.next()?)?);
            parts.fold(top, |path, part| path.join(part))
        }
        None => expanded(path.as_ref()),
    };
    let is_too_much = expanded("~".as_ref()).starts_with(&found);
    (found.is_absolute() && found.exists() && !is_too_much).then_some(found)
}

/// `None` if it names a proxy, and there is none.
fn filled(job: &Job, text: &str) -> Option<String> {
    let has_proxy = job.sandbox.confinement.network != Network::Host;
    // Java takes both its home and its proxy from its own settings alone.
    let mut java = String::from("-Duser.home={home}");
    for scheme in ["http", "https"].into_iter().filter(|_| has_proxy) {
        java += &format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PROXY_PORT}");
    }
    (has_proxy || !text.contains("{proxy}")).then(|| {
        text.replace("{java}", &java)
            .replace("{proxy}", &format!("http://127.0.0.1:{PROXY_PORT}"))
            .replace("{home}", &std::env::home_dir().unwrap_or_default().to_string_lossy())
            .replace("{workspace}", &job.workspace.to_string_lossy())
    })
}

fn add_settings(
    job: &Job,
    ecosystem: &Ecosystem,
    file: &SettingsFile,
    copies: &Path,
    mounts: &mut Mounts,
) -> Result<()> {
    let at = expanded(file.at.as_ref());
    let (own, needs) = (&job.sandbox.confinement, job.needs());
    let let_in = own.sandbox_read.iter().chain(&own.sandbox_write).chain(&needs.read);
    if let_in.map(|path| expanded(path)).any(|path| at.starts_with(path)) {
        return Ok(());
    }
    let source = file.from.iter().chain([&file.at]).find_map(|path| place(job, path));
    let given = source.and_then(|path| read_plain(&path, LONGEST).ok());
    let mut text = given
        .map(|bytes| ecosystem.public_part(file, &String::from_utf8_lossy(&bytes)))
        .unwrap_or_default();
    for (key, value) in text.lines().filter_map(|line| line.trim().split_once(['=', ':', ' '])) {
        add_certificates(mounts, key, value.trim_matches([' ', '=', '"', '\'']));
    }
    text.extend(file.add.as_ref().and_then(|line| filled(job, line)));
    if !text.is_empty() {
        let copy = copies.join(file.at.replace('/', "-"));
        std::fs::write(&copy, text)?;
        mounts.add(at, Mount::Read(copy));
    }
    Ok(())
}

fn add_certificates(mounts: &mut Mounts, name: &str, value: &str) {
    let path = expanded(value.as_ref());
    if names_certificates(name) && path.is_absolute() && !expanded("~".as_ref()).starts_with(&path)
    {
        mounts.read([path]);
    }
}

/// Each folder in `folder` is one version.
fn add_toolchains(folder: &Path, mounts: &mut Mounts, env: &mut Variables) -> Result<()> {
    let mut versions =
        Vec::from_iter(folder.read_dir()?.flatten().map(|one| one.path().join("bin")));
    versions.sort();
    let search_path = env.entry(OsString::from("PATH")).or_default();
    for programs in versions.iter().rev().filter(|programs| programs.is_dir()) {
        search_path.push(":");
        search_path.push(programs);
    }
    mounts.read([folder]);
    Ok(())
}
