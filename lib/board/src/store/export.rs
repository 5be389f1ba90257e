//! A whole board as a sequence of items, in an order in which it can be put back.

use super::records::Record;
use super::{TaskFilter, Tx};
use crate::model::*;
use crate::{Result, invalid};
use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const PAGE: u32 = 500;

/// One line of `kb export`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    Board {
        format: u32,
    },
    Task(Box<Task>),
    Link {
        parent: TaskId,
        child: TaskId,
    },
    /// A task still waits for the end of an earlier one.
    After {
        task: TaskId,
        earlier: TaskId,
    },
    Schedule(Box<Schedule>),
    Run(Box<Run>),
    Salvage {
        run: RunId,
        data: Box<Salvage>,
    },
    Comment(Comment),
    Attachment(Attachment),
    Blob {
        task: TaskId,
        name: String,
        part: i64,
        base64: String,
    },
    Event(Event),
    #[serde(rename = "brake")]
    Pause(Pause),
    Spending {
        day: i64,
        profile: String,
        cost_usd: f64,
    },
    Sink(Cursor),
    /// Shows that nothing was cut off.
    End {
        items: u64,
    },
}

type Visit<'a> = &'a mut dyn FnMut(Item) -> Result<()>;

impl Tx<'_> {
    /// Visits all but `Board` and `End`, in flat memory. Hosts are not part of a board's history.
    pub fn each_item(&self, visit: Visit) -> Result<()> {
        let all = TaskFilter { with_archived: true, ..TaskFilter::default() };
        let mut after = TaskId(0);
        while let Some(page) = Some(self.tasks(&all, after, PAGE)?).filter(|page| !page.is_empty())
        {
            after = page[page.len() - 1].id;
            page.into_iter().try_for_each(|task| visit(Item::Task(task.into())))?;
        }
        self.each_link(visit)?;
        self.rows("SELECT task, earlier FROM afters ORDER BY task, earlier", &[], |row| {
            visit(Item::After { task: row.get(0)?, earlier: row.get(1)? })
        })?;
        self.schedules()?
            .into_iter()
            .try_for_each(|schedule| visit(Item::Schedule(schedule.into())))?;
        self.each(visit, |run: Run| (run.id.0, Item::Run(run.into())))?;
        let mut after = RunId(0);
        let next = "SELECT run FROM salvage WHERE run > ? ORDER BY run LIMIT 1";
        while let Some(run) = self.values(next, &[&after])?.pop() {
            visit(Item::Salvage { run, data: self.salvage(run)?.unwrap_or_default().into() })?;
            after = run;
        }
        self.each(visit, |comment: Comment| (comment.id, Item::Comment(comment)))?;
        self.each(visit, |file: Attachment| (file.id, Item::Attachment(file)))?;
        self.each_blob(visit)?;
        self.each(visit, |event: Event| (event.id.0, Item::Event(event)))?;
        self.pauses()?.into_iter().try_for_each(|pause| visit(Item::Pause(pause)))?;
        self.rows("SELECT day, profile, cost FROM spending ORDER BY day, profile", &[], |row| {
            visit(Item::Spending { day: row.get(0)?, profile: row.get(1)?, cost_usd: row.get(2)? })
        })?;
        self.cursors()?.into_iter().try_for_each(|cursor| visit(Item::Sink(cursor)))
    }

    fn each<R: Record>(&self, visit: Visit, item: fn(R) -> (i64, Item)) -> Result<()> {
        let mut after = 0;
        loop {
            let page = self.select("WHERE id > ? ORDER BY id LIMIT ?", &[&after, &PAGE])?;
            if page.is_empty() {
                return Ok(());
            }
            for (id, item) in page.into_iter().map(item) {
                after = id;
                visit(item)?;
            }
        }
    }

    fn each_link(&self, visit: Visit) -> Result<()> {
        let sql = "SELECT child, parent FROM parents WHERE (child, parent) > (?, ?) ORDER BY child, parent LIMIT ?";
        let mut after = Some((TaskId(0), TaskId(0)));
        while let Some((child, parent)) = after {
            let page =
                self.rows(sql, &[&child, &parent, &PAGE], |row| Ok((row.get(0)?, row.get(1)?)))?;
            after = page.last().copied();
            page.into_iter().try_for_each(|(child, parent)| visit(Item::Link { parent, child }))?;
        }
        Ok(())
    }

    fn each_blob(&self, visit: Visit) -> Result<()> {
        let sql = "SELECT task, name, part FROM blobs";
        let mut keys: Vec<(TaskId, String, i64)> =
            self.rows(sql, &[], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        keys.sort();
        keys.into_iter().try_for_each(|(task, name, part)| {
            let sql = "SELECT data FROM blobs WHERE task = ? AND name = ? AND part = ?";
            let data: Vec<u8> = self.value(sql, &[&task, &name, &part])?;
            visit(Item::Blob { task, name, part, base64: BASE64_STANDARD.encode(data) })
        })
    }

    /// Stores an item as it is, under its own id.
    pub(crate) fn restore(&self, item: Item) -> Result<()> {
        match item {
            Item::Board { .. } => Ok(()),
            Item::Task(task) => {
                self.insert_keyed(&*task, "").and_then(|()| self.insert_body(&task))
            }
            Item::Link { parent, child } => self.insert_link(parent, child),
            Item::After { task, earlier } => self.insert_after(task, earlier),
            Item::Schedule(schedule) => self.save_schedule(&schedule),
            Item::Run(run) => self.insert_keyed(&*run, ""),
            Item::Salvage { run, data } => self.put_salvage(run, Some(&data)),
            Item::Comment(comment) => self.insert_keyed(&comment, ""),
            Item::Attachment(attachment) => self.insert_keyed(&attachment, ""),
            Item::Blob { task, name, part, base64 } => {
                let data =
                    BASE64_STANDARD.decode(base64).map_err(|why| invalid!("`base64`: {why}"))?;
                self.put_part(task, &name, part, data)
            }
            Item::Event(event) => self.insert_keyed(&event, ""),
            Item::Pause(pause) => self.save_pause(&pause),
            Item::Spending { day, profile, cost_usd } => self.spend(day, &profile, cost_usd),
            Item::Sink(cursor) => self.save_cursor(&cursor),
            Item::End { .. } => {
                self.has_events.set(true);
                let tables =
                    [Task::TABLE, Run::TABLE, Comment::TABLE, Attachment::TABLE, Event::TABLE];
                tables.into_iter().try_for_each(|table| self.db.continue_ids(table))
            }
        }
    }
}
