//! A board of each released format must open, whole, in every later release.
//!
//! For each there is a dump for either database, and what `kb export` printed
//! of it at the time. None of these files may change.

use crate::harness::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// A later release may print more fields.
pub fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (_, Value::Object(fields)) => {
            fields.iter().all(|(name, then)| now.get(name).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn a_board_of_format_1_opens_whole_and_carries_on() {
    let w = World::new(
        "[profile.p]\ncommand = ['sh', '-c', 'cat $KB_CHECKPOINT $KB_BOARD/attachments/*/*/*']",
    );
    let dump = |database: &str| {
        std::fs::read_to_string(format!("{FIXTURES}/format-1.{database}.sql")).unwrap()
    };
    match w.url.as_ref().and_then(|url| url.split_once("?schema=")) {
        Some((_, schema)) => w
            .sql(&format!(
                "DROP SCHEMA {schema} CASCADE; {}",
                dump("postgres").replace("kb_fixture", schema)
            ))
            .map(drop)
            .unwrap(),
        None => {
            w.sh("rm board/board.db*");
            w.database().execute_batch(&dump("sqlite")).unwrap();
        }
    }
    let (now, then) = (w.lines("kb export"), w.lines(&format!("cat '{FIXTURES}/format-1.jsonl'")));
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(&then).skip(1) {
        assert!(holds(now, then), "{now} was {then}");
    }
    w.sh("kb accept reviewed; kb unblock failed; kb resume p; kb run --until-idle; kb wait failed child");
    assert_eq!(w.lines("kb show failed")[0]["result"], "[1,2]\nattached");
    World::empty().sh(&format!("kb import kb '{FIXTURES}/format-1.jsonl'"));
}
