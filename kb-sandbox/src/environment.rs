//! The variables that enter a sandbox.

use crate::job::Job;
use crate::keys::Variables;
use kb_board::Network;
use kb_host::Secrets;
use kb_host::sandbox::{self, DOOR, HARMLESS, door};
use std::ffi::OsString;

/// These would let it act as the run, or reach the database, by some other way than the door.
const NEVER: [&str; 4] = ["KB_LEASE", "KB_LEASE_FILE", "KB_DATABASE", door::CALL_VARIABLE];
const USERS_PROXY: [&str; 8] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

pub fn of(job: &Job) -> Variables {
    let network = &job.sandbox.confinement.network;
    let passed = job.sandbox.confinement.pass_env.iter().map(String::as_str);
    let own_proxy = if *network == Network::Host { &USERS_PROXY[..] } else { &[] };
    let patterns = [HARMLESS, own_proxy].concat().into_iter().chain(passed);
    let mut all = Variables::from_iter(sandbox::variables(patterns));
    all.extend(needed(&job.needs().env));
    for name in job
        .unset_env
        .iter()
        .map(String::as_str)
        .chain(kb_host::git::REPOSITORY_VARIABLES.iter().copied())
    {
        all.remove(&OsString::from(name));
    }

    let mut own = job.env.clone();
    own.extend(sandbox::proxy_variables(network));
    own.insert("PWD".into(), job.workspace.display().to_string());
    if job.has_door() {
        own.insert(door::SOCKET_VARIABLE.into(), DOOR.into());
    }
    all.extend(own.into_iter().map(|(name, value)| (name.into(), value.into())));
    all.retain(|name, _| !NEVER.iter().any(|never| name == never));
    all
}

/// A secret is among them only if it is named in full, so a preset's `*` lets in no key.
fn needed(patterns: &[String]) -> impl Iterator<Item = (OsString, OsString)> {
    let all = sandbox::variables(patterns.iter().map(String::as_str));
    all.into_iter().filter(|(name, value)| {
        let [name, value] = [name, value].map(|text| text.to_string_lossy().into_owned());
        patterns.contains(&name) || Secrets::default().with_named([(name, value)]).is_empty()
    })
}
