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

/// The fixture of this format, which has been seen to be whole.
fn opened(format: u32, config: &str) -> World {
    let w = World::new(config);
    let dump = |database: &str| {
        std::fs::read_to_string(format!("{FIXTURES}/format-{format}.{database}.sql")).unwrap()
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
    let (now, then) =
        (w.lines("kb export"), w.lines(&format!("cat '{FIXTURES}/format-{format}.jsonl'")));
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(&then).skip(1) {
        assert!(holds(now, then), "{now} was {then}");
    }
    World::empty().sh(&format!("kb import kb '{FIXTURES}/format-{format}.jsonl'"));
    w
}

#[test]
fn a_board_of_format_1_opens_whole_and_carries_on() {
    let w = opened(
        1,
        "[profile.p]\ncommand = ['sh', '-c', 'cat $KB_CHECKPOINT $KB_BOARD/attachments/*/*/*']",
    );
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
fn the_current_format_has_a_fixture() {
    let format = World::new("").format();
    assert!(
        std::path::Path::new(&format!("{FIXTURES}/format-{format}.jsonl")).exists(),
        "run tests/fixtures/make"
    );
}
