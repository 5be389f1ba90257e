//! The commands that do harm which no retry undoes.

use crate::shell::Call;
use crate::wrappers;
use std::path::Path;

pub const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];
const HARMLESS_DEVICES: &[&str] =
    &["null", "zero", "full", "stdout", "stderr", "tty", "fd", "pts", "shm", "tcp", "udp"];

pub fn of(call: &Call) -> Option<&'static str> {
    let program = call.program();
    let args = call.args();
    let is_recursive = has_flag(args, "rR", "recursive");
    let names_a_root = || {
        args.iter().any(|arg| {
            !arg.is_empty()
                && ["", "~", "$HOME", "${HOME}"].contains(&arg.trim_end_matches(['/', '*']))
                && arg != "*"
        })
    };
    let written = match program {
        "tee" | "shred" | "truncate" => args,
        "cp" | "mv" => &args[args.len().saturating_sub(1)..],
        _ => &[],
    };
    let dd_args = if program == "dd" { args } else { &[] };
    let dd_output = dd_args.iter().filter_map(|arg| arg.strip_prefix("of="));
    if call.writes.iter().chain(written).map(String::as_str).chain(dd_output).any(is_device) {
        return Some("a write to a device");
    }
    Some(match program {
        // A program that a variable names may well be this one.
        _ if (program == "rm" || program.starts_with('$') && has_only_flags_of_rm(args))
            && is_recursive
            && has_flag(args, "f", "force") =>
        {
            "a recursive forced delete"
        }
        "rm" | "chmod" | "chown" if is_recursive && names_a_root() => {
            "a recursive change to the root or home directory"
        }
        "git" => return of_git(args),
        _ if program.starts_with("mkfs")
            || ["mkswap", "wipefs", "blkdiscard"].contains(&program) =>
        {
            "a write to a device"
        }
        "shutdown" | "reboot" | "halt" | "poweroff" => "a shutdown",
        "systemctl"
            if args.iter().any(|arg| ["reboot", "halt", "poweroff"].contains(&arg.as_str())) =>
        {
            "a shutdown"
        }
        "kill" if args.len() > 1 && args.last().is_some_and(|last| last == "-1") => {
            "a signal to every process"
        }
        _ if call.is_fed_a_download && runs_what_it_is_fed(call) => {
            "a download that is run as a script"
        }
        _ => return None,
    })
}

fn of_git(mut args: &[String]) -> Option<&'static str> {
    while let Some(option) = args.first().filter(|arg| arg.starts_with('-')) {
        let has_value =
            ["-C", "-c", "--git-dir", "--work-tree", "--namespace"].contains(&option.as_str());
        args = args.get(1 + usize::from(has_value)..)?;
    }
    let (subcommand, args) = args.split_first()?;
    let any_starts = |start: &str| args.iter().any(|arg| arg.starts_with(start));
    Some(match subcommand.as_str() {
        "push" if has_flag(args, "f", "mirror") || any_starts("--force") || any_starts("+") => {
            "a forced push"
        }
        "push" if has_flag(args, "d", "delete") || any_starts(":") => {
            "a push that deletes a branch"
        }
        "reset" if has_flag(args, "", "hard") => "a reset that discards uncommitted work",
        "clean" if has_flag(args, "f", "force") && !has_flag(args, "n", "dry-run") => {
            "a clean that deletes untracked files"
        }
        _ => return None,
    })
}

/// A compiler's `-fno-rtti` has an `r` and an `f` too.
fn has_only_flags_of_rm(args: &[String]) -> bool {
    let clusters =
        args.iter().filter(|arg| !arg.starts_with("--")).filter_map(|arg| arg.strip_prefix('-'));
    clusters.flat_map(str::chars).all(|letter| "dfiIrRv".contains(letter))
}

/// Whether it starts a shell that takes its commands from stdin.
pub fn is_shell_on_stdin(call: &Call) -> bool {
    let args = call.args();
    let is_no_script =
        |arg: &String| arg.starts_with('-') || ["pipefail", "/dev/stdin"].contains(&&**arg);
    match call.program() {
        "su" | "runuser" => !has_flag(args, "c", "command"),
        "sudo" | "doas" => {
            wrappers::command_starts(call).is_empty() && has_flag(args, "is", "shell")
        }
        program => {
            SHELLS.contains(&program) && (args.iter().all(is_no_script) || has_flag(args, "s", ""))
        }
    }
}

/// An interpreter that is given a script of its own takes a download as data.
fn runs_what_it_is_fed(call: &Call) -> bool {
    let language = call.program().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let script = call.args().iter().find(|arg| !arg.starts_with('-') || *arg == "-");
    let has_own_script = script.is_some_and(|script| script != "-" && script != "$output");
    let is_interpreter = SHELLS.contains(&language)
        || ["eval", "source", "", "python", "perl", "ruby", "node", "php"].contains(&language);
    is_shell_on_stdin(call) || (is_interpreter && !has_own_script && !call.words.is_empty())
}

/// One of the `short` letters, alone or in a cluster, or the `long` name or a start of it.
pub fn has_flag(args: &[String], short: &str, long: &str) -> bool {
    args.iter().take_while(|arg| *arg != "--").any(|arg| {
        match (arg.strip_prefix("--"), arg.strip_prefix('-')) {
            (Some(name), _) => long.starts_with(name),
            (_, Some(letters)) => letters.contains(|letter| short.contains(letter)),
            _ => false,
        }
    })
}

fn is_device(path: &str) -> bool {
    let name = Path::new(path).strip_prefix("/dev").ok().and_then(|rest| rest.iter().next());
    name.is_some_and(|name| {
        !HARMLESS_DEVICES.iter().any(|harmless| name == *harmless) || path.contains("..")
    })
}
