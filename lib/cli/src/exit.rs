//! Exit codes: 0 done, 1 failed, 2 bad input, 3 not your lease, 4 try again.

use crate::{Quiet, output};
use kb_board::Error;
use kb_host::{Home, linux, sandbox::door};
use std::process::ExitCode;

pub fn code_of(error: &anyhow::Error) -> u8 {
    if let Some(Quiet(code)) = error.downcast_ref() {
        return *code;
    }
    if error.is::<kb_host::git::BadInput>() {
        return 2;
    }
    match error.downcast_ref() {
        Some(Error::Invalid(_) | Error::Forbidden(_) | Error::LoginRefused(_)) => 2,
        Some(Error::NotYours(_)) => 3,
        Some(Error::Unavailable(_)) => 4,
        Some(Error::Unusable(_) | Error::Impossible(_) | Error::Unreadable { .. }) | None => 1,
    }
}

/// A tool's `main`. In a sandbox, the same tool outside does the work.
pub fn run<Args: clap::Parser>(tool: impl FnOnce(Args) -> anyhow::Result<()>) -> ExitCode {
    finish(match std::env::var_os(door::SOCKET_VARIABLE) {
        Some(socket) => match door::call(socket.as_ref(), Args::command().get_name()) {
            Ok(exit) => linux::end_as(&exit),
            Err(why) => {
                Err(Error::Unavailable(format!("the sandbox's door does not answer: {why}")).into())
            }
        },
        None => door::begin().map_err(Into::into).and_then(|()| tool(Args::parse())),
    })
}

/// Says what went wrong, if anything did.
pub fn finish(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if !error.is::<Quiet>() {
        output::say(explained(&error));
    }
    code_of(&error).into()
}

/// The error's text. The system's word for a refusal names no file, so the likely one is added.
pub fn explained(error: &anyhow::Error) -> String {
    let message = format!("{error:#}");
    let refusals = ["Permission denied", "readonly database", "unable to open database"];
    let is_refusal = refusals.iter().any(|words| message.contains(words));
    match crate::board::IN_USE.get().filter(|_| is_refusal).and_then(Home::foreign_file) {
        Some(foreign) => format!("{message}; {foreign}; {}", foreign.fix()),
        None => message,
    }
}
