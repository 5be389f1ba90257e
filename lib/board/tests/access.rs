//! Who may do what, one case on each line.

mod common;

use kb_board::rules::access::{Action, authorize};
use kb_board::rules::{add, claim::Claimer};
use kb_board::*;

#[derive(Debug, PartialEq)]
enum Answer {
    Allowed,
    Forbidden,
    NotYours,
}

#[test]
fn each_actor_may_do_only_what_is_theirs() {
    use {Action::*, Answer::*};
    let (_dir, mut board) = common::empty_board();
    let policy = kb_config::Config::parse("").unwrap().policy();
    let claimer = Claimer { policy: &policy, host: "here", assignee: None, tenant: None };

    let person = Actor::person("someone");
    let held = TaskRef::Id(TaskId(1));
    let other = TaskRef::Id(TaskId(2));
    let claim = board.write(|tx| {
        add::add(tx, vec![Spec { title: Some("t".into()), ..Spec::default() }; 2], &person)?;
        claimer.claim_manual(tx, Some(&held), None)
    });
    let run = Actor::run(claim.unwrap().unwrap().1.lease());
    let forger = Actor::run("1-forged".parse().unwrap());
    let page = Actor { via: Via::Web, ..person.clone() };
    let agent = Actor { via: Via::Mcp { allow_commands: false }, ..person.clone() };
    let trusted_agent = Actor { via: Via::Mcp { allow_commands: true }, ..person.clone() };

    let cases = [
        (&person, GiveCommand("command"), None, Allowed),
        (&person, GiveVerdict, Some(&other), Allowed),
        (&person, GiveVerdict, Some(&held), NotYours),
        (&person, Cancel, Some(&held), Allowed),
        (&person, Collect, None, Allowed),
        (&page, GiveCommand("verify"), None, Forbidden),
        (&page, Review, Some(&other), Allowed),
        (&agent, GiveCommand("command"), None, Forbidden),
        (&trusted_agent, GiveCommand("command"), None, Allowed),
        (&run, ChooseWhatLands, Some(&other), Forbidden),
        (&run, Add, None, Allowed),
        (&run, Delegate, None, Allowed),
        (&run, GiveCommand("command"), None, Forbidden),
        (&run, GiveVerdict, Some(&held), Allowed),
        (&run, GiveVerdict, Some(&other), NotYours),
        (&run, Review, Some(&held), Forbidden),
        (&run, Review, Some(&other), Allowed),
        (&run, Unblock, Some(&held), Forbidden),
        (&run, ChangeCheck, Some(&held), Forbidden),
        (&run, ChangeCheck, Some(&other), Forbidden),
        (&run, EditField("body"), Some(&held), Forbidden),
        (&run, EditField("body"), Some(&other), Allowed),
        (&run, Reopen, Some(&other), Forbidden),
        (&run, Collect, None, Forbidden),
        (&run, ImportBoard, None, Forbidden),
        (&forger, Comment, Some(&held), NotYours),
        (&forger, GiveVerdict, None, NotYours),
    ];
    for (actor, action, task, expected) in cases {
        let answer = match board.read(|tx| authorize(tx, actor, action, task)) {
            Ok(_) => Allowed,
            Err(Error::Forbidden(_)) => Forbidden,
            Err(Error::NotYours(_)) => NotYours,
            Err(other) => panic!("{other}"),
        };
        assert_eq!(answer, expected, "{actor:?} asks for {action:?} on {task:?}");
    }
}
