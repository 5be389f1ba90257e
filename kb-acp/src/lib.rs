//! Makes a worker of any agent that speaks the Agent Client Protocol.
//!
//! This process is the worker and owns the agent's pipes, so a supervisor's death
//! takes nothing from either. It reads the brief on stdin, and prints the events that
//! kb's readers make of the other agents' output.

mod args;
mod calls;
mod permission;
mod process;
mod session;
mod tools;

use agent_client_protocol::v1::schema::{RequestPermissionRequest, SessionNotification};
use agent_client_protocol::{Client, on_receive_notification, on_receive_request};
use anyhow::Result;
pub use args::Args;
use clap::Parser;
use futures::channel::mpsc;
use kb_agents::Event;
use kb_board::Exit;
use kb_cli::{Quiet, input, output};
use kb_host::linux;
use process::AgentProcess;
use session::{Ending, Input, Session};
use std::process::ExitCode;

/// It stays inside a sandbox, with its agent, so it does not go through the door.
pub fn main() -> ExitCode {
    kb_cli::finish(run(&Args::parse()))
}

fn run(args: &Args) -> Result<()> {
    let prompt = input::text_from("-".as_ref(), "the prompt")?;
    let (inputs, received) = mpsc::unbounded();
    let (agent, transport) = AgentProcess::start(&args.command, inputs.clone())?;
    let updates = inputs.clone();
    let connection = Client
        .v1()
        .on_receive_notification(
            async move |notice: SessionNotification, _| {
                _ = updates.unbounded_send(Input::Update(Box::new(notice)));
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                _ = inputs.unbounded_send(Input::Permission(
                    Box::new(request),
                    Box::new(move |answer| _ = responder.respond(answer)),
                ));
                Ok(())
            },
            on_receive_request!(),
        )
        .connect_with(transport, async |agent| {
            Ok(Session::new(args, agent, received).work(prompt).await)
        });
    let ending = futures::executor::block_on(connection).unwrap_or_else(Ending::Refused);

    let (message, outage) = match agent.finish(ending) {
        Ending::Done => return output::json([Event::Succeeded]),
        Ending::Stopped(signal) => linux::end_as(&Exit::Signal(signal)),
        Ending::Failed(why) => (why, None),
        Ending::Refused(error) => session::explained(&error),
    };
    output::say(&message);
    output::json([Event::Failed { message, outage, until: None }])?;
    Err(Quiet(1).into())
}
