//! What may be wrong with this machine.

use super::{Check, Finding, problem};
use kb_board::Place;
use kb_board::limits::Size;
use kb_config::{Config, Profile};
use kb_host::linux::mounting::FUSE_DEVICE;
use kb_host::{Home, linux, paths, sandbox};
use std::fs::File;

/// SQLite's locks and its shared memory do not work over these.
const NETWORK: [&str; 12] = [
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "9p",
    "afs",
    "ceph",
    "lustre",
    "fuse.sshfs",
    "fuse.glusterfs",
    "fuse.rclone",
    "fuse.s3fs",
];
/// Two runs at the default `max_output`.
const LOW: u64 = 512 << 20;

pub fn disk(home: &Home) -> Vec<Finding> {
    let mut findings = Vec::new();
    let place = home.path().display();
    if let Some(kind) = linux::file_system(home.path()).filter(|kind| NETWORK.contains(&&**kind)) {
        let fix = if let Ok(Place::Postgres(_)) = home.place() {
            "give each host a directory of its own, on a local disk"
        } else {
            "move the board to a local disk; to share it, use PostgreSQL"
        };
        findings.push(problem(
            Check::NetworkFileSystem,
            format_args!("{place} is on {kind}, where locks cannot be trusted"),
            fix,
        ));
    }
    if let Ok((bytes, files)) = linux::free_space(home.path())
        && (bytes < LOW || files.is_some_and(|files| files < 1000))
    {
        let files = files.map(|files| format!(" and {files} more files")).unwrap_or_default();
        let finding = format!("the disk of {place} has room for only {}{files}", Size(bytes));
        findings.push(problem(
            Check::LowDisk,
            finding,
            format_args!("free some, as with `{}`", home.command("gc --older-than 7d")),
        ));
    }
    findings
}

pub fn sandbox(config: &Config) -> Vec<Finding> {
    let tables =
        config.profiles.iter().map(|(name, profile)| (format!("[profile.{name}]"), profile));
    let mut confined: Vec<_> = tables.chain([("the top level".into(), &config.defaults)]).collect();
    confined.retain(|(_, profile)| profile.sandbox);
    let mut findings = Vec::new();
    if let Some((table, _)) = confined.first()
        && let Some(why) = sandbox::obstacle()
    {
        findings.push(problem(
            Check::Sandbox,
            format_args!("{table} has a sandbox, so its tasks wait: {why}"),
            sandbox::cure(),
        ));
    }
    let has_login = |profile: &Profile| {
        let file = profile.needs.login.as_ref().and_then(|login| paths::absolute(&login.file).ok());
        file.is_some_and(|file| file.is_file())
    };
    if let Some((table, _)) = confined.iter().find(|(_, profile)| has_login(profile))
        && let Err(why) = File::options().read(true).write(true).open(FUSE_DEVICE)
    {
        findings.push(problem(
            Check::Sandbox,
            format_args!("{table} cannot share your login with its sandbox: {FUSE_DEVICE}: {why}"),
            sandbox::FUSE_CURE,
        ));
    }
    findings
}

pub fn programs(home: &Home, config: &Config) -> Vec<Finding> {
    let mut uses = Vec::new();
    for (name, profile) in &config.profiles {
        let worker = profile.program().map(String::from);
        let others = [&profile.setup, &profile.verify, &profile.landing.land_verify]
            .into_iter()
            .flatten()
            .map(|argv| argv.words()[0].clone());
        uses.extend(
            worker
                .into_iter()
                .chain(others)
                .map(|program| (format!("profile.{name}"), program, profile.env.get("PATH"))),
        );
    }
    for repo in &config.repos {
        let commands = [&repo.own, &repo.committed].map(|keys| [&keys.setup, &keys.verify]);
        let programs = [0, 1]
            .into_iter()
            .filter_map(|key| commands.iter().find_map(|layer| layer[key].as_ref()));
        let path = config.profiles.values().find_map(|profile| profile.env.get("PATH"));
        uses.extend(
            programs.map(|argv| (format!("repo.{}", repo.label()), argv.words()[0].clone(), path)),
        );
    }
    for (name, sink) in &config.sinks {
        uses.extend(
            sink.command
                .iter()
                .map(|argv| (format!("notify.{name}"), argv.words()[0].clone(), None)),
        );
    }
    uses.retain(|(_, program, path)| kb_ops::is_missing(program, path.cloned()));
    let fix = format!("install it, or give its full path in {}", home.config_path().display());
    uses.into_iter()
        .map(|(table, program, _)| {
            problem(
                Check::Command,
                format_args!("[{table}] runs {program:?}, which is not on PATH"),
                &fix,
            )
        })
        .collect()
}
