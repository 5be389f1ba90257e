//! The command that people and workers type. Each subcommand has a file.

mod add;
mod answer;
mod attach;
mod boards;
mod comment;
mod context;
mod diff;
mod doctor;
mod edit;
mod events;
mod export;
mod fields;
mod gc;
mod help;
mod hosts;
mod import;
mod inbox;
mod init;
mod judge;
mod land;
mod list;
mod log;
mod pause;
mod plan;
mod profile;
mod rehearsing;
mod revert;
mod review;
mod run;
mod schedules;
mod show;
mod steer;
mod systemd;
mod table;
mod take;
mod verdict;
mod view;
mod wait;
mod watch;

pub use {hosts::HostLine, view::report::Report};

use clap::{Parser, Subcommand};
use context::Context;
use help::Grouped;
use kb_board::{Via, invalid};
use kb_cli::{BoardArgs, LeaseArgs};
use kb_host::sandbox::door;
use kb_ops::{Change, Client};
use std::process::ExitCode;

const EXAMPLE: &str = "Example:
  kb add -- make test
  kb run --until-idle
  kb list

Exit codes: 0 done, 1 failed, 2 bad input, 3 the lease is not yours, 4 the board is busy.";

/// Run long jobs from a durable task board.
///
/// A task is named by its id or its key; - reads tasks from stdin, as JSON.
#[derive(Parser)]
#[command(name = "kb", version, after_help = EXAMPLE, with_groups())]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON Lines even on a terminal
    #[arg(long, global = true, help_heading = "Board")]
    json: bool,
    #[command(flatten)]
    board: BoardArgs,
    #[command(flatten)]
    lease: LeaseArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Make a board, with a config.toml to edit
    #[command(
        after_help = "Examples:\n  kb init --repo .\n  kb init --repo ~/shop --verify 'make test'\n  kb init --board nightly"
    )]
    Init(init::Init),
    /// Add a task, or a batch of them
    #[command(after_help = add::EXAMPLES)]
    Add(Box<add::Add>),
    /// List, pause or remove recurring tasks
    #[command(after_help = "Example:\n  kb schedules pause weekly")]
    Schedules(schedules::Schedules),
    /// Set a goal, which an agent turns into tasks
    #[command(after_help = plan::EXAMPLES)]
    Plan(Box<plan::Plan>),
    /// Show the board on one screen; so does a bare `kb`
    #[command(after_help = "Example:\n  kb status --format prometheus")]
    Status(view::status::Show),
    /// Say what needs you, what is done, and what time and money that took
    #[command(after_help = "Example:\n  kb report --since 12h --format markdown")]
    Report(view::report::Show),
    /// Go through what needs you, and decide each thing with one keypress
    #[command(after_help = "Example:\n  kb review")]
    Review(review::Review),
    /// Watch the board live, and act on it
    #[command(after_help = "Example:\n  kb watch")]
    Watch(watch::Watch),
    /// Print the dependencies as Mermaid or DOT
    #[command(after_help = "Example:\n  kb graph --format dot | dot -Tsvg >board.svg")]
    Graph(view::graph::Graph),
    /// List tasks
    #[command(after_help = "Example:\n  kb list --status blocked | kb unblock -")]
    List(list::List),
    /// Show a task with its runs and comments
    #[command(after_help = "Example:\n  kb show 7")]
    Show(steer::Tasks),
    /// Print the board's history
    #[command(after_help = "Example:\n  kb events --follow --after 120")]
    Events(events::Events),
    /// Print a run's output
    #[command(after_help = "Example:\n  kb log 7 --follow")]
    Log(log::Log),
    /// Start tasks as they become ready, until stopped
    #[command(after_help = "Example:\n  kb run --until-idle")]
    Run(run::Run),
    /// Wait for tasks; exit 0 only if all are done
    #[command(after_help = "Example:\n  kb add -- make test | kb wait - && echo passed")]
    Wait(wait::Wait),
    /// Report a task as done
    #[command(after_help = "Example:\n  kb complete --summary \"Fixed the parser; tests pass\"")]
    Complete(verdict::Complete),
    /// Report that a task needs a person
    #[command(
        after_help = "Example:\n  kb block --reason \"Which API version?\" --option v1 --option v2"
    )]
    Block(verdict::Block),
    /// Reply to a blocked task's question, and resume its conversation
    #[command(after_help = "Example:\n  kb answer 7 \"Version 2\"")]
    Answer(answer::Answer),
    /// Put blocked tasks back in the queue, and forget their failures
    #[command(after_help = "Example:\n  kb unblock 7")]
    Unblock(steer::Tasks),
    /// Stop running tasks and queue them again, without counting a failure
    #[command(after_help = "Example:\n  kb release 7")]
    Release(steer::Tasks),
    /// Stop a task's worker, and work in its place
    #[command(after_help = take::EXAMPLES)]
    Take(take::Take),
    /// Cancel tasks, and stop their workers
    #[command(after_help = "Example:\n  kb cancel 7 8")]
    Cancel(steer::Tasks),
    /// Leave a comment, for the worker and for later attempts
    #[command(after_help = "Example:\n  kb comment 7 \"Use version 2 of the API\"")]
    Comment(comment::Comment),
    /// Inside a run: print its unread comments
    #[command(after_help = "Example:\n  kb inbox | jq -r .body")]
    Inbox(inbox::Inbox),
    /// Keep a copy of a file with a task
    #[command(after_help = "Example:\n  kb attach 7 report.pdf")]
    Attach(attach::Attach),
    /// Change tasks' fields, from their next attempt on
    #[command(after_help = "Example:\n  kb edit 7 --priority 10 --unset not_before")]
    Edit(Box<edit::Edit>),
    /// Make a task wait for another
    #[command(after_help = "Example, so that 8 waits for 7:\n  kb link 7 8")]
    Link(steer::Pair),
    /// Stop a task from waiting for another
    #[command(after_help = "Example:\n  kb unlink 7 8")]
    Unlink(steer::Pair),
    /// Show what a task changed in its clone
    #[command(after_help = "Example:\n  kb diff 7 --stat")]
    Diff(diff::Diff),
    /// Take tasks past their review: to landing, or to done
    #[command(
        after_help = "Examples:\n  kb accept 7\n  kb accept 7 --without debug.log --message \"Fix the leap year\""
    )]
    Accept(judge::Accept),
    /// Send tasks in review back for another attempt
    #[command(after_help = "Example:\n  kb reject 7 --reason \"Add a test\"")]
    Reject(judge::Reject),
    /// Put finished tasks' work on a branch, through the merge queue
    #[command(after_help = land::EXAMPLES)]
    Land(land::Land),
    /// Take a landed change back out, through the same check and queue
    #[command(after_help = "Example:\n  kb revert 7")]
    Revert(revert::Revert),
    /// Queue done or cancelled tasks again, with their history and work
    #[command(after_help = "Example:\n  kb reopen 7 --reason \"It breaks on empty input\"")]
    Reopen(judge::Reopen),
    /// Start no more tasks, of one profile or of the whole board
    #[command(after_help = "Example:\n  kb pause coder --reason \"Login expired\"")]
    Pause(pause::PauseArgs),
    /// End a pause or a cooldown
    #[command(after_help = "Example:\n  kb resume coder")]
    Resume(pause::ResumeArgs),
    /// Hide finished tasks from `kb list`; a blocked one is cancelled first
    #[command(after_help = "Example:\n  kb list --status done | kb archive -")]
    Archive(steer::Tasks),
    /// Free the disk space that finished tasks use
    ///
    /// With tasks or --older-than, it deletes their workspaces, logs and attachments, and keeps their branches.
    #[command(after_help = "Example:\n  kb gc --older-than 30d --dry-run")]
    Gc(gc::Gc),
    /// Print a profile's resolved command and limits
    #[command(after_help = "Example:\n  kb profile claude")]
    Profile(profile::Show),
    /// Find out why nothing is happening; exit 1 on a problem
    #[command(after_help = "Examples:\n  kb doctor\n  kb doctor --rehearse")]
    Doctor(doctor::Doctor),
    /// Write systemd units that keep this board going
    #[command(after_help = "Example:\n  kb systemd --dir ~/.config/systemd/user")]
    Systemd(systemd::Systemd),
    /// Take in tasks from GitHub, Linear, a checklist, Hermes Kanban or another kb board
    #[command(
        subcommand,
        after_help = "Example:\n  gh issue list --json title,body,url | kb import github - --assignee coder"
    )]
    Import(import::Import),
    /// Print the whole board as JSON Lines, for `kb import kb`
    #[command(after_help = "Example:\n  kb export >board.jsonl")]
    Export,
    /// Copy the board's database, even while workers run
    #[command(after_help = "Example:\n  kb backup ~/backups/monday.db")]
    Backup(export::Backup),
    /// List the board's hosts, with their load and last tick
    #[command(after_help = "Example:\n  kb hosts")]
    Hosts,
    /// Let a host finish its tasks and take no more
    #[command(after_help = "Example:\n  kb drain --wait && sudo reboot")]
    Drain(hosts::Drain),
    /// List the named boards
    #[command(after_help = "Example:\n  kb boards")]
    Boards,
}

impl Command {
    /// These ask `authorize` about each task that they read or change, and open files through the door.
    fn is_open_to_a_sandbox(&self) -> bool {
        use Command::*;
        matches!(
            self,
            Add(_)
                | List(_)
                | Show(_)
                | Events(_)
                | Log(_)
                | Wait(_)
                | Diff(_)
                | Complete(_)
                | Block(_)
                | Accept(_)
                | Reject(_)
                | Comment(_)
                | Inbox(_)
                | Attach(_)
                | Edit(_)
                | Link(_)
                | Unlink(_)
                | Cancel(_)
        )
    }
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        if door::is_call() && !args.command.as_ref().is_some_and(Command::is_open_to_a_sandbox) {
            return Err(invalid!(
                "that cannot be done from a sandbox, which has only its own part of the board"
            )
            .into());
        }
        let home = args.board.home()?.seen_from_this_shell();
        let client = Client { actor: args.lease.actor(&home, Via::CommandLine)?, home };
        let cx = &Context::new(client, args.json);
        let Some(command) = args.command else {
            return if cx.home.exists() {
                view::status::Show::default().run(cx)
            } else {
                kb_cli::output::prose(
                    &<Args as clap::CommandFactory>::command().render_help().to_string(),
                )
            };
        };
        match command {
            Command::Status(status) => status.run(cx),
            Command::Report(report) => report.run(cx),
            Command::Graph(graph) => graph.run(cx),
            Command::Review(review) => review.run(cx),
            Command::Watch(watch) => watch.run(cx),
            Command::Init(init) => init.run(cx),
            Command::Add(add) => add.run(cx),
            Command::Schedules(schedules) => schedules.run(cx),
            Command::Plan(plan) => plan.run(cx),
            Command::List(list) => list.run(cx),
            Command::Show(tasks) => show::run(cx, &tasks.names()?),
            Command::Events(events) => events.run(cx),
            Command::Log(log) => log.run(cx),
            Command::Run(run) => run.run(cx),
            Command::Wait(wait) => wait.run(cx),
            Command::Complete(complete) => complete.run(cx),
            Command::Block(block) => block.run(cx),
            Command::Answer(answer) => answer.run(cx),
            Command::Take(take) => take.run(cx),
            Command::Unblock(tasks) => tasks.apply(cx, Change::Unblock),
            Command::Release(tasks) => tasks.apply(cx, Change::Release),
            Command::Cancel(tasks) => tasks.apply(cx, Change::Cancel),
            Command::Comment(comment) => comment.run(cx),
            Command::Inbox(inbox) => inbox.run(cx),
            Command::Attach(attach) => attach.run(cx),
            Command::Edit(edit) => edit.run(cx),
            Command::Link(pair) => pair.apply(cx, Change::Link),
            Command::Unlink(pair) => pair.apply(cx, Change::Unlink),
            Command::Diff(diff) => diff.run(cx),
            Command::Accept(accept) => accept.run(cx),
            Command::Land(land) => land.run(cx),
            Command::Revert(revert) => revert.run(cx),
            Command::Reopen(reopen) => reopen.run(cx),
            Command::Reject(reject) => reject.run(cx),
            Command::Pause(pause) => pause.run(cx),
            Command::Resume(resume) => resume.run(cx),
            Command::Archive(tasks) => tasks.apply(cx, Change::Archive),
            Command::Gc(gc) => gc.run(cx),
            Command::Profile(profile) => profile.run(cx),
            Command::Doctor(flags) => doctor::run(cx, flags),
            Command::Systemd(systemd) => systemd.run(cx),
            Command::Import(import) => import.run(cx),
            Command::Export => export::export(cx),
            Command::Backup(backup) => backup.run(cx),
            Command::Hosts => hosts::list(cx),
            Command::Drain(drain) => drain.run(cx),
            Command::Boards => boards::list(cx),
        }
    })
}
