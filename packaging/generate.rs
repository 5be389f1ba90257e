//! Writes man pages and completions below the `share` folder that it is given,
//! from the definitions that `--help` comes from.

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use std::{fs, path::PathBuf};

fn tools() -> [Command; 17] {
    [
        kb::Args::command(),
        kb_acp::Args::command(),
        kb_approve::Args::command(),
        kb_claim::Args::command(),
        kb_delegate::Args::command(),
        kb_forge::Args::command(),
        kb_heartbeat::Args::command(),
        kb_mcp::Args::command(),
        kb_notify::Args::command(),
        kb_promote::Args::command(),
        kb_reap::Args::command(),
        kb_reclaim::Args::command(),
        kb_salvage::Args::command(),
        kb_sandbox::Args::command(),
        kb_spawn::Args::command(),
        kb_supervise::Args::command(),
        kb_web::Args::command(),
    ]
}

fn main() -> Result<()> {
    let share = PathBuf::from(std::env::args_os().nth(1).context("name the share folder")?);
    let folder = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    for mut tool in tools() {
        let name = tool.get_name().to_owned();
        clap_mangen::generate_to(tool.clone(), folder("man/man1")?)?;
        for (shell, place, file) in [
            (Shell::Bash, "bash-completion/completions", name.clone()),
            (Shell::Zsh, "zsh/vendor-completions", format!("_{name}")),
            (Shell::Fish, "fish/vendor_completions.d", format!("{name}.fish")),
        ] {
            clap_complete::generate(
                shell,
                &mut tool,
                &name,
                &mut fs::File::create(folder(place)?.join(file))?,
            );
        }
    }
    Ok(())
}

#[test]
fn every_tool_is_here_and_no_page_hides_another() {
    let binaries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../src/bin")).unwrap();
    assert_eq!(binaries.count(), tools().len());
    let subcommands: Vec<_> =
        tools()[0].get_subcommands().map(|command| format!("kb-{}", command.get_name())).collect();
    assert!(tools().iter().all(|tool| !subcommands.iter().any(|name| name == tool.get_name())));
}
