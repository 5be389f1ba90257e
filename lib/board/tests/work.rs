//! What a tick and a heartbeat cost must not grow with the board. This counts
//! the steps of SQLite's virtual machine, which no load on the machine changes.

mod common;

use kb_board::rules::claim::Claimer;
use kb_board::rules::{add, lease, promote, reclaim, verdict};
use kb_board::time::Time;
use kb_board::*;
use kb_config::Config;
use serde_json::{Value, json};

fn add(tx: &Tx, count: usize, task: impl Fn(usize) -> Value) -> Result<Vec<add::Added>> {
    add::add(
        tx,
        (0..count).map(|n| serde_json::from_value(task(n)).unwrap()).collect(),
        &Actor::person("someone"),
    )
}

/// The steps of each piece of work, on a board with `size` tasks of each kind that is in nobody's way.
fn steps(size: usize) -> Vec<(&'static str, u64)> {
    let (_dir, mut board) = common::empty_board();
    let config = Config::parse("[profile.p]\ncommand = ['p']\nmax_running = 2\n[profile.full]\ncommand = ['p']\nmax_running = 0").unwrap();
    let claimer = Claimer { policy: &config.policy(), host: "here", assignee: None, tenant: None };
    let done = || Verdict::new(VerdictKind::Completed, None);
    board
        .write_one_unsynced(|tx| {
            for added in add(tx, size, |_| json!({"title": "finished"}))? {
                verdict::give(tx, Some(&TaskRef::Id(added.id)), done(), &Actor::person("someone"))?;
            }
            add(tx, size, |n| json!({"title": "t", "assignee": "nobody", "key": n.to_string()}))?;
            add(tx, size, |n| json!({"title": "t", "assignee": "p", "parents": [n.to_string()]}))?;
            add(tx, size, |_| json!({"title": "t", "assignee": "p", "not_before": "1h"}))?;
            add(tx, size, |_| json!({"title": "t", "assignee": "full"}))?;
            add(tx, size, |_| json!({"title": "unassigned"}))
        })
        .unwrap();

    let mut counts = Vec::new();
    let mut count = |name, work: &dyn Fn(&Tx) -> Result<()>| {
        let before = board.steps();
        board.write_one_unsynced(work).unwrap();
        counts.push((name, board.steps() - before));
    };
    let held = |tx: &Tx| tx.open_runs().map(|runs| runs[0].lease());
    count("a look for what needs a person", &|tx| {
        claimer.sample_of_the_stuck(tx, 5).map(|sample| assert!(!sample.skips.is_empty()))
    });
    count("an idle tick", &|tx| {
        _ = (tx.open_runs()?, reclaim::expired(tx)?, promote::promote(tx)?, claimer.outlook(tx)?);
        claimer.claim(tx, usize::MAX).map(|claims| assert!(claims.is_empty()))
    });
    count("an add", &|tx| {
        add(tx, 1, |_| json!({"title": "t", "assignee": "p", "key": "new", "parents": [1]}))
            .map(drop)
    });
    count("a claim", &|tx| claimer.claim(tx, usize::MAX).map(|claims| assert_eq!(claims.len(), 1)));
    count("a heartbeat", &|tx| {
        lease::heartbeat(tx, &held(tx)?, Beat { note: Some("n".into()), ..Beat::default() })
            .map(drop)
    });
    count("a close", &|tx| verdict::give(tx, None, done(), &Actor::run(held(tx)?)).map(drop));
    count("a page of each list", &|tx| {
        for status in Status::ALL {
            tx.tasks(
                &store::TaskFilter {
                    statuses: vec![status],
                    newest_first: true,
                    ..Default::default()
                },
                TaskId(0),
                5,
            )?;
        }
        _ = (
            tx.events(&Default::default(), EventId(3), 5)?,
            tx.latest_events(TaskId(1), 5)?,
            tx.recent_runs(Time(0), 5)?,
        );
        Ok(())
    });
    counts
}

#[test]
fn a_hundred_times_the_tasks_take_no_more_steps() {
    for ((name, small), (_, big)) in steps(10).into_iter().zip(steps(1000)) {
        assert!(
            small > 0 && big <= small + small / 10,
            "{name} took {small} steps, and then {big}"
        );
    }
}

/// The steps of an idle tick while `size` tasks wait for one directory, and as many for a backoff.
fn steps_with_waiting(size: usize) -> u64 {
    let (dir, mut board) = common::empty_board();
    let config = Config::parse("[profile.p]\ncommand = ['p']").unwrap();
    let claimer = Claimer { policy: &config.policy(), host: "here", assignee: None, tenant: None };
    let in_dir = json!({"title": "t", "assignee": "p", "workspace": "dir:/one"});
    board
        .write_one_unsynced(|tx| {
            add(tx, size, |_| in_dir.clone())?;
            claimer.claim(tx, usize::MAX)?;
            add(tx, size, |_| json!({"title": "backs off", "assignee": "p"}))
        })
        .unwrap();
    let db = rusqlite::Connection::open(dir.path().join("board.db")).unwrap();
    db.execute("UPDATE tasks SET retry_at = (1 << 41) + id WHERE title = 'backs off'", []).unwrap();

    let before = board.steps();
    let (claims, outlook) = board
        .write_one_unsynced(|tx| Ok((claimer.claim(tx, usize::MAX)?, claimer.outlook(tx)?)))
        .unwrap();
    assert_eq!((claims.len(), outlook), (0, Some(Some(Time((1 << 41) + size as i64 + 1)))));
    board.steps() - before
}

#[test]
fn tasks_that_wait_for_a_directory_or_a_backoff_are_not_all_read() {
    let (small, big) = (steps_with_waiting(50), steps_with_waiting(5000));
    assert!(big <= small + small / 10, "{small} steps, and then {big}");
}

#[test]
fn asking_about_a_parent_does_not_read_its_childs_other_parents() {
    let steps = |size: usize| {
        let (_dir, mut board) = common::empty_board();
        let parents: Vec<_> = (1..=size).collect();
        let fill = |tx: &Tx| {
            add(tx, size, |_| json!({"title": "parent"}))?;
            let needed = rules::archive::Needed::find(tx)?;
            add(tx, 1, |_| json!({"title": "child", "parents": parents}))?;
            Ok(needed)
        };
        let needed = board.write_one_unsynced(fill).unwrap();
        let before = board.steps();
        assert!(board.read(|tx| needed.has(tx, TaskId(1))).unwrap());
        let held = board.read(|tx| rules::waiting::held_up_by(tx, &tx.task(TaskId(1))?, 5));
        assert_eq!(held.unwrap(), [TaskId(size as i64 + 1)]);
        board.steps() - before
    };
    assert_eq!(steps(10), steps(1000));
}

#[test]
fn a_child_or_a_comment_for_a_task_does_not_read_its_parents() {
    let steps = |size: usize| {
        let (_dir, mut board) = common::empty_board();
        let parents: Vec<_> = (1..=size).collect();
        let fill = |tx: &Tx| {
            add(tx, size, |_| json!({"title": "parent"}))?;
            add(tx, 1, |_| json!({"title": "t", "key": "wide", "parents": parents}))
        };
        board.write_one_unsynced(fill).unwrap();
        let before = board.steps();
        let work = |tx: &Tx| {
            add(tx, 1, |_| json!({"title": "child", "parents": ["wide"]}))?;
            let name = TaskRef::Key("wide".into());
            rules::notes::comment(tx, &name, "me", "hello".into(), &Actor::person("someone"))
        };
        board.write_one_unsynced(work).unwrap();
        board.steps() - before
    };
    assert_eq!(steps(10), steps(1000));
}

#[test]
fn a_claim_reads_no_body_and_loses_none() {
    let (_dir, mut board) = common::empty_board();
    let config = Config::parse("[profile.p]\ncommand = ['p']").unwrap();
    let claimer = Claimer { policy: &config.policy(), host: "here", assignee: None, tenant: None };
    let task = |_| json!({"title": "t", "assignee": "p", "body": "long"});
    board.write_one(|tx| add(tx, 1, task)).unwrap();
    let (claimed, _) = board.write_one(|tx| claimer.claim(tx, 1)).unwrap().remove(0);
    assert_eq!(claimed.body, None);
    assert_eq!(board.read(|tx| tx.task(claimed.id)).unwrap().body.as_deref(), Some("long"));
}

#[test]
fn an_outline_is_the_task_without_its_body() {
    let (_dir, mut board) = common::empty_board();
    board.write_one(|tx| add(tx, 1, |_| json!({"title": "t", "body": "long"}))).unwrap();
    let mut read = |filter| board.read(|tx| tx.tasks(&filter, TaskId(0), 1)).unwrap().remove(0);
    let (whole, outline) = (read(Default::default()), read(store::TaskFilter::outlines()));
    assert_eq!(whole.body.as_deref(), Some("long"));
    assert_eq!(outline, Task { body: None, ..whole });
}
