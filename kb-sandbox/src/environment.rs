//! The variables that enter a sandbox.

use crate::job::Job;
use kb_board::Network;
use kb_host::sandbox::{self, CERTIFICATES, DOOR, HARMLESS, door};
use std::collections::BTreeMap;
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

pub fn of(job: &Job) -> Vec<(OsString, OsString)> {
    let network = &job.sandbox.confinement.network;
    let named =
        job.sandbox.confinement.pass_env.iter().chain(&job.sandbox.needs.env).map(String::as_str);
    let own_proxy = if *network == Network::Host { &USERS_PROXY[..] } else { &[] };
    let patterns = [HARMLESS, CERTIFICATES, own_proxy].concat().into_iter().chain(named);
    let mut all: BTreeMap<_, _> = sandbox::variables(patterns).into_iter().collect();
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
    if job.lease.is_some() {
        own.insert(door::SOCKET_VARIABLE.into(), DOOR.into());
    }
    all.extend(own.into_iter().map(|(name, value)| (name.into(), value.into())));
    all.retain(|name, _| !NEVER.iter().any(|never| name == never));
    all.into_iter().collect()
}
