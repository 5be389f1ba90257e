//! `kb systemd`: units that keep a board going.
//!
//! The commands in them are constants. Each path reaches them as a quoted
//! argument or variable, which neither systemd nor the shell expands.

use crate::context::Context;
use anyhow::{Context as _, Result};
use kb_board::{invalid, time::Window};
use kb_cli::output;
use kb_host::{launch, linux, paths};
use serde_json::json;
use std::{env, fs, path::PathBuf};

const TICK: &str =
    r#""$0"/kb-reap | "$0"/kb-reclaim | "$0"/kb-promote | "$0"/kb-claim | "$0"/kb-spawn"#;
const HEADER: &str =
    "# Written by `kb systemd`, which replaces it. Use `systemctl edit` for changes.\n";
/// A run with no scope of its own stays in the service's control group.
const SPARE_WORKERS: &str =
    "# Workers outlive this service.\nKillMode=process\nOOMPolicy=continue\n";

#[derive(clap::Args)]
pub struct Systemd {
    /// Where to write the units, such as ~/.config/systemd/user
    #[arg(long)]
    dir: PathBuf,
    /// Write units for the system's manager, which run as you
    #[arg(long)]
    system: bool,
    /// From the end of one tick to the start of the next
    #[arg(long, value_name = "DURATION", default_value = "15s")]
    interval: Window,
}

impl Systemd {
    pub fn run(self, cx: &Context) -> Result<()> {
        cx.home.open()?;
        let dir = paths::absolute(&self.dir)?;
        let board = cx.home.path();
        let stem = format!(
            "kb-{}",
            slug::slugify(board.file_name().unwrap_or_default().to_string_lossy())
        );
        let units = self.units(cx, &stem)?;
        let owner = variable("KB_BOARD", &board.display().to_string());
        let is_taken = |name| {
            fs::read_to_string(dir.join(name))
                .is_ok_and(|old| !old.starts_with(HEADER) || !old.contains(&owner))
        };
        if let Some((name, _)) =
            units.iter().find(|(name, _)| name.ends_with(".service") && is_taken(name))
        {
            return Err(invalid!(
                "{} is not this board's; remove it, or give the board another name",
                dir.join(name).display()
            )
            .into());
        }
        let write = |(name, text): &(String, String)| {
            fs::create_dir_all(&dir).and_then(|()| fs::write(dir.join(name), text))
        };
        units
            .iter()
            .try_for_each(write)
            .with_context(|| format!("cannot write to {}", dir.display()))?;

        let usual = if self.system {
            Some("/etc/systemd/system".into())
        } else {
            dirs::config_dir().map(|config| config.join("systemd/user"))
        };
        let systemctl = if self.system { "sudo systemctl" } else { "systemctl --user" };
        let files: Vec<_> =
            units.iter().map(|(name, _)| dir.join(name).display().to_string()).collect();
        let mut commands =
            Vec::from_iter((!self.system).then(|| "loginctl enable-linger".to_owned()));
        if usual.and_then(|usual| paths::absolute(&usual).ok()) != Some(dir) {
            commands.push(format!(
                "{systemctl} link {}",
                shlex::try_join(files.iter().map(String::as_str))?
            ));
        }
        commands.push(format!("{systemctl} daemon-reload"));
        commands.push(format!("{systemctl} enable --now {stem}-tick.timer {stem}-notify.service"));
        let keys = board.join("env");
        let alternative =
            format!("{systemctl} enable --now {stem}-run.service {stem}-notify.service");
        if env::var_os("KB_DATABASE").is_some() {
            output::say(format_args!(
                "KB_DATABASE is not copied into the units; put it in {}",
                keys.display()
            ));
        }
        cx.print(
            json!({"files": files, "commands": commands, "alternative": alternative, "environment_file": keys}),
            format_args!(
                "Wrote {} units. To start them:\n\n  {}\n\nOr, for `kb run` in place of the timer, end with:\n\n  {alternative}\n\n\
                 Put keys in {}, as NAME=value lines.",
                files.len(), commands.join("\n  "), keys.display()
            ),
        )
    }

    fn units(&self, cx: &Context, stem: &str) -> Result<[(String, String); 4]> {
        let board = cx.home.path().display().to_string();
        if board.contains(|c: char| c.is_control() || "\\*?[".contains(c)) {
            return Err(invalid!(
                "systemd cannot name a file in {board:?}; move the board to a plainer path"
            )
            .into());
        }
        let mut shared =
            variable("KB_BOARD", &board) + &variable("PATH", &env::var("PATH").unwrap_or_default());
        if self.system {
            let (name, uid) = linux::user()?.context("your user has no name")?;
            shared += &format!(
                "User={name}\n{}",
                variable("XDG_RUNTIME_DIR", &format!("/run/user/{uid}"))
            );
        }
        shared += &format!("EnvironmentFile=-{}/env\n", board.replace('%', "%%"));
        let bash = which::which("bash").context("the units need bash")?;
        let tools = launch::tools_dir()?;
        let service = |name: &str, what: &str, script: &str, rest: &str| {
            let start = format!(
                ":{} -o pipefail -c {} {}",
                bash.display(),
                quoted(script),
                quoted(&tools.display().to_string())
            );
            let unit = format!("[Unit]\nDescription={stem}: {what}\nStartLimitIntervalSec=0\n");
            (
                format!("{stem}-{name}.service"),
                format!(
                    "{HEADER}{unit}\n[Service]\nExecStart={start}\nSyslogIdentifier={stem}\n{shared}{rest}"
                ),
            )
        };
        let target = if self.system { "multi-user" } else { "default" };
        let stay = format!("Restart=always\nRestartSec=5\n\n[Install]\nWantedBy={target}.target\n");
        let quiet = "Type=oneshot\n# An idle tick leaves nothing in the journal.\nSyslogLevel=notice\nLogLevelMax=notice\n";
        let timer = format!(
            "{HEADER}[Unit]\nDescription={stem}: the timer of the tick\n\n[Timer]\nOnActiveSec=1s\n\
             OnUnitInactiveSec={}ms\nAccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n",
            self.interval.0.as_millis()
        );
        Ok([
            service("tick", "one tick", TICK, &format!("{quiet}{SPARE_WORKERS}")),
            (format!("{stem}-tick.timer"), timer),
            service(
                "run",
                "start tasks as they become ready",
                r#"exec "$0"/kb run"#,
                &format!("{SPARE_WORKERS}{stay}"),
            ),
            service("notify", "send notifications", r#"exec "$0"/kb-notify --follow"#, &stay),
        ])
    }
}

fn variable(name: &str, value: &str) -> String {
    format!("Environment={}\n", quoted(&format!("{name}={value}")))
}

/// One word, as `systemd.syntax` reads it.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '%' => "%%".into(),
        c if c.is_ascii_control() => format!("\\x{:02x}", c as u8),
        c => c.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
