//! A board of each released format must open, whole, in every later release.
//!
//! For each there is a dump for either database, and what `kb export` printed
//! of it at the time. None of these files may change.

use crate::harness::*;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// A later release may print more fields, and has the changes that CHANGELOG.md lists.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, then)| match now.get(name) {
            Some(now) => holds(now, then),
            None => holds_elsewhere(now, name, then),
        }),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        (Value::String(now), Value::String(then)) => *now == then.replace("worktree:", "clone:"),
        _ => now == then,
    }
}

/// For a field that a record no longer has.
fn holds_elsewhere(record: &Value, name: &str, then: &Value) -> bool {
    let gate = &record["gate"];
    match name {
        "manual" => *then == (record["kind"] == "manual"),
        "pending_check" => then.is_null() != (gate["turn"] == "check"),
        "pending_review" => *then == gate["turn"]["review"],
        "reviewed" => *then == gate["reviewed"],
        "last_reviewed" => *then == gate["seen"]["change"],
        "accepted" => then.is_null() != (gate["seen"]["was_accepted"] == true),
        _ => false,
    }
}

impl World {
    /// Puts a dump in the place of the board's database.
    pub fn load(&self, dump: &str) {
        match self.url.as_ref().and_then(|url| url.split_once("?schema=")) {
            Some((_, schema)) => {
                let dump = dump.replace("kb_fixture", schema);
                self.sql(&format!("DROP SCHEMA IF EXISTS {schema} CASCADE; {dump}")).unwrap();
            }
            None => {
                self.sh("rm -f board/board.db*");
                self.database().execute_batch(dump).unwrap();
            }
        }
    }

    /// The board has all that `kb export` once printed to the file `export`, and that can be imported.
    pub fn assert_whole(&self, export: &str) {
        let copy = World::empty();
        copy.sh(&format!("kb import kb '{export}'"));
        let (now, then) = (self.lines("kb export"), self.lines(&format!("cat '{export}'")));
        assert_eq!(now.len(), then.len());
        for (now, then) in now.iter().zip(&then).skip(1) {
            assert!(holds(now, then), "{now} was {then}");
        }
        assert_eq!(
            column(&copy.lines("kb list --all"), "work"),
            column(&self.lines("kb list --all"), "work")
        );
    }
}

pub fn database_name() -> &'static str {
    if shared_server().is_some() { "postgres" } else { "sqlite" }
}

/// The fixture of this format, which has been seen to be whole.
fn opened(format: u32, config: &str) -> World {
    let w = World::new(config);
    let dump = format!("{FIXTURES}/format-{format}.{}.sql", database_name());
    w.load(&std::fs::read_to_string(dump).unwrap());
    w.assert_whole(&format!("{FIXTURES}/format-{format}.jsonl"));
    w
}

#[test]
fn a_board_of_format_1_opens_whole_and_carries_on() {
    let w = opened(
        1,
        "[profile.p]\ncommand = ['sh', '-c', 'cat $KB_CHECKPOINT $KB_BOARD/attachments/*/*/*']",
    );
    let work = &w.lines("kb show reviewed")[0]["work"];
    // The commit that was salvaged, which has the files that the worker did not commit.
    assert_eq!(work["commit"], "f386ee4fc7d38bae7c4f4704634b6967537e4c29");
    w.sh("kb accept reviewed; kb unblock failed; kb resume p; kb run --until-idle; kb wait failed child");
    assert_eq!(w.lines("kb show failed")[0]["result"], "[1,2]\nattached");
}

#[test]
fn a_board_of_format_2_opens_whole_and_carries_on() {
    let w = opened(
        2,
        "[profile.plain]\ncommand = ['sh', '-c', 'grep -ho \"half.*\" $KB_BRIEF | head -n 1']",
    );
    w.sh("kb answer asks 2; kb resume plain; kb complete by-hand; kb run --until-idle; kb wait asks later");
    assert_eq!(w.lines("kb show asks")[0]["result"], "half even");
    assert_eq!(w.lines("kb show landed")[0]["landed"]["branch"], "main");
    assert_eq!(column(&w.lines("kb schedules"), "key"), json!(["audit"]));
}

#[test]
fn a_migration_that_fails_changes_nothing() {
    let w = World::new("");
    w.load(
        &std::fs::read_to_string(format!("{FIXTURES}/format-1.{}.sql", database_name())).unwrap(),
    );
    w.sql("UPDATE runs SET limits = 'torn' WHERE id = 2").unwrap();
    w.attempt("kb list").fails(1, "it was left as it is");
    assert_eq!(
        (w.format(), w.sql("SELECT count(*) FROM runs WHERE manual = 0 AND id = 2")),
        (1, Ok(1))
    );
}

#[test]
fn a_board_of_format_3_opens_whole_and_carries_on() {
    let w = opened(3, "[profile.plain]\ncommand = ['true']");
    w.sh("kb answer asks 2; kb resume plain; kb complete by-hand; kb run --until-idle; kb wait asks later");
    let landed = &w.lines("kb show landed")[0];
    assert_eq!(landed["gate"]["approval"]["change"]["commit"], landed["landed"]["work"]);
    assert_eq!(landed["work"]["proof"], "unproven");
}
