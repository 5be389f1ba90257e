//! Getting out of the unit that started us, which would kill us when it ends.

use super::group::own_path;
use anyhow::{Context, Result, bail, ensure};
use kb_board::RunId;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

fn is_below_a_user_manager() -> bool {
    own_path().is_some_and(|path| path.to_string_lossy().contains("/user@"))
}

/// The flag for the manager that can give this process a scope.
///
/// A user's manager ends at logout unless it lingers, and takes its scopes with
/// it. So unless one `is_needed`, nothing is moved there that would outlive it.
fn manager(is_needed: bool) -> Result<&'static str> {
    ensure!(Path::new("/run/systemd/system").is_dir(), "this machine does not run systemd");
    let uid = nix::unistd::geteuid();
    if uid.is_root() {
        return Ok("--system");
    }
    let lingers = || {
        let user = nix::unistd::User::from_uid(uid).ok().flatten();
        user.is_some_and(|user| Path::new("/var/lib/systemd/linger").join(user.name).exists())
    };
    ensure!(
        std::env::var_os("XDG_RUNTIME_DIR").is_some(),
        "XDG_RUNTIME_DIR is not set, so there is no user manager to ask"
    );
    ensure!(
        is_needed || is_below_a_user_manager() || lingers(),
        "the user's manager does not linger"
    );
    Ok("--user")
}

/// Moves this process into a new transient scope, whose control group it may divide.
pub fn enter_scope(run: RunId, is_needed: bool) -> Result<()> {
    let manager = manager(is_needed)?;
    let pid = std::process::id().to_string();
    let name = format!("kb-run-{run}-{pid}.scope");
    let mut call = Command::new("busctl");
    call.args([
        manager,
        "--timeout=3",
        "call",
        "org.freedesktop.systemd1",
        "/org/freedesktop/systemd1",
    ]);
    call.args([
        "org.freedesktop.systemd1.Manager",
        "StartTransientUnit",
        "ssa(sv)a(sa(sv))",
        &name,
        "fail",
        "4",
    ]);
    call.args([
        "PIDs",
        "au",
        "1",
        &pid,
        "Delegate",
        "b",
        "true",
        "CollectMode",
        "s",
        "inactive-or-failed",
    ]);
    call.args(["Description", "s", &format!("kb run {run}"), "0"]);
    let answer = call.stdin(Stdio::null()).output().context("cannot run busctl")?;
    ensure!(answer.status.success(), "systemd: {}", String::from_utf8_lossy(&answer.stderr).trim());
    // The answer says only that the job is queued.
    let asked = Instant::now();
    while !own_path().is_some_and(|path| path.ends_with(&name)) {
        if asked.elapsed() > Duration::from_secs(10) {
            bail!("systemd did not start {name}");
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

/// The service that this process is in, if that kills all its processes when it ends.
pub fn deadly_service() -> Option<String> {
    std::env::var_os("INVOCATION_ID")?;
    let path = own_path()?;
    let unit = path.file_name()?.to_str().filter(|name| name.ends_with(".service"))?;
    let manager = if is_below_a_user_manager() { "--user" } else { "--system" };
    let mut ask = Command::new("systemctl");
    let answer = ask
        .args([manager, "show", "--value", "--property=KillMode", "--", unit])
        .stdin(Stdio::null())
        .output()
        .ok()?;
    matches!(answer.stdout.trim_ascii(), b"control-group" | b"mixed").then(|| unit.into())
}
