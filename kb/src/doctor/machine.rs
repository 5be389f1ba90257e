//! What may be wrong with this machine.

use super::{Check, Finding, problem};
use kb_board::Place;
use kb_board::limits::Size;
use kb_config::Config;
use kb_host::sandbox;
use kb_host::{Home, linux};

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
        && let Err(why) = sandbox::probe()
    {
        findings.push(problem(
            Check::Sandbox,
            format_args!("{table} has a sandbox, and its runs are refused"),
            why,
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
