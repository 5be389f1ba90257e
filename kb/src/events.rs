//! `kb events`.

use crate::context::{Context, PAGE};
use anyhow::Result;
use kb_board::rules::access;
use kb_board::store::EventFilter;
use kb_board::{Board, Event, EventId, TaskRef};
use kb_cli::output;
use kb_ops::view::words::one_line;

#[derive(clap::Args)]
pub struct Events {
    /// Only this task's events
    task: Option<TaskRef>,
    /// Only events after the one with this id
    #[arg(long, value_name = "ID", default_value = "0", hide_default_value = true)]
    after: EventId,
    /// Keep printing new events
    #[arg(long, short)]
    follow: bool,
    /// Only events of this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
}

impl Events {
    pub fn run(mut self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let changes = self.follow.then(|| cx.home.changes());
        let task = board.read(|tx| match &self.task {
            Some(name) => Ok(Some(cx.look_up_id(tx, name)?)),
            // For a sandbox, "all" are those of its own task.
            None => Ok(access::sandboxed_run(tx, &cx.actor)?.map(|run| run.task)),
        })?;
        let filter = EventFilter { task, tenant: self.tenant };
        loop {
            print_new(cx, &mut board, &filter, &mut self.after)?;
            let Some(changes) = &changes else { return Ok(()) };
            changes.wait();
        }
    }
}

/// Prints the events past `cursor`, and moves it.
pub fn print_new(
    cx: &Context,
    board: &mut Board,
    filter: &EventFilter,
    cursor: &mut EventId,
) -> Result<()> {
    loop {
        let (events, newest) =
            board.read(|tx| Ok((tx.events(filter, *cursor, PAGE)?, tx.newest_event_id()?)))?;
        if !events.is_empty() {
            board.sync()?;
        }
        if cx.for_person {
            output::prose(&events.iter().map(sentence).collect::<String>())?
        } else {
            output::json(&events)?
        }
        match events.get(PAGE as usize - 1) {
            Some(last) => *cursor = last.id,
            None => {
                *cursor = newest.max(*cursor);
                return Ok(());
            }
        }
    }
}

fn sentence(event: &Event) -> String {
    let about = match (event.task, event.run) {
        (Some(task), _) => format!("task {task}"),
        (None, Some(_)) => "landing".into(),
        (None, None) => "board".into(),
    };
    let detail = event.gist();
    let line = format!(
        "{:>5}  {}  {about:<9} {:<13} {}",
        event.id,
        event.at,
        event.kind,
        one_line(detail)
    );
    line.trim_end().to_owned() + "\n"
}
