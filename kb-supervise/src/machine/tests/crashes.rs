//! A supervisor is lost before each of its acts in turn, and so is its successor.

use super::full_plan;
use super::simulation::{Habit, Meanwhile, World};
use crate::machine::Event;
use kb_board::rules::conclude::conclude;
use kb_board::{Cause, Ending, Outcome, Run, Salvage, Step};
use std::collections::HashSet;

const CONFIG: &str = "ttl = '3s'\nexit_grace = '1s'\nkill_grace = '1s'";
const HABITS: [(Habit, Outcome); 5] = [
    (Habit::Succeeds, Outcome::Completed),
    (Habit::Fails, Outcome::Crashed),
    (Habit::DiesOfSigterm, Outcome::Crashed),
    (Habit::Lingers, Outcome::Completed),
    (Habit::Delegates, Outcome::Completed),
];
const FOR_EVER: usize = usize::MAX;

fn outcome_of(world: &World) -> (Outcome, Option<Cause>) {
    let run = Run { verdict: world.verdict, needs_verify: true, ..Run::default() };
    let course = world.closed_with.clone().expect("the run was closed");
    let conclusion = conclude(&run, &Ending { course, ..Ending::bare(None, Salvage::default()) });
    (conclusion.outcome, conclusion.cause)
}

/// `usual` is the outcome with no crash.
fn check(world: &World, usual: Outcome, meanwhile: Meanwhile, case: &str) {
    let workers = world.started.iter().filter(|&&step| step == Step::Worker).count();
    assert!(workers <= 1, "{case}: the worker was started twice");
    let last_snapshot = world.started.iter().rposition(|&step| step == Step::Snapshot);
    let worker = world.started.iter().position(|&step| step == Step::Worker);
    assert!(
        last_snapshot > worker && world.finished.contains(&Step::Snapshot),
        "{case}: no snapshot after the worker"
    );

    let (outcome, cause) = outcome_of(world);
    if outcome == Outcome::Completed {
        assert!(world.finished.contains(&Step::Verify), "{case}: it completed with no check");
        assert!(world.finished.contains(&Step::Publish), "{case}: it completed with no branch");
    }
    let check = world.started.iter().position(|&step| step == Step::Verify);
    assert!(
        check.is_none() || last_snapshot < check,
        "{case}: the work was recorded after its check"
    );
    assert!(
        check.is_some() || !world.started.contains(&Step::Publish),
        "{case}: unchecked work was published"
    );
    let is_explained = match (outcome, cause) {
        _ if outcome == usual => true,
        // A verdict on the board outlasts anything.
        _ if world.verdict.is_some() => false,
        (Outcome::Reclaimed, Some(Cause::NeverStarted)) => {
            workers == 0 || meanwhile == Meanwhile::StepEnds
        }
        (Outcome::Reclaimed, Some(Cause::HostRestarted)) => meanwhile == Meanwhile::HostRestarts,
        (Outcome::Crashed, Some(Cause::ExitStatusLost)) => workers == 1,
        _ => false,
    };
    assert!(is_explained, "{case}: {outcome}, {cause:?}, after {:?}", world.started);
}

#[test]
fn with_no_crash_each_step_runs_once_and_the_check_only_after_a_success() {
    let plan = full_plan(CONFIG);
    for (habit, usual) in HABITS {
        let mut world = World::new(&plan, habit);
        assert!(world.supervise(Event::Spawned, false, FOR_EVER).is_ok());
        let mut expected: Vec<_> = plan.steps.iter().map(|step| step.name).collect();
        expected.retain(|&step| step <= Step::Snapshot || usual == Outcome::Completed);
        assert_eq!(world.started, expected, "{habit:?}");
        assert_eq!(outcome_of(&world).0, usual, "{habit:?}");
    }
}

#[test]
fn a_run_ends_rightly_whichever_phase_its_supervisors_are_lost_in() {
    let plan = full_plan(CONFIG);
    let mut phases = HashSet::new();
    for (habit, usual) in HABITS {
        for meanwhile in [Meanwhile::Nothing, Meanwhile::StepEnds, Meanwhile::HostRestarts] {
            for is_shared in [false, true] {
                'first: for first_acts in 0.. {
                    for second_acts in [0, 1, 2, 3, 4, 6, FOR_EVER] {
                        let mut world = World::new(&plan, habit);
                        if world.supervise(Event::Spawned, is_shared, first_acts).is_ok() {
                            break 'first;
                        }
                        phases.insert(std::mem::discriminant(&world.saved().phase));
                        let case = format!(
                            "{habit:?}, shared: {is_shared}, lost after {first_acts} and {second_acts} acts, \
                             then {meanwhile:?}, from {:?}",
                            world.saved()
                        );
                        for acts in [second_acts, FOR_EVER] {
                            let adoption = world.adoption(meanwhile);
                            if world.supervise(adoption, is_shared, acts).is_ok() {
                                break;
                            }
                        }
                        check(&world, usual, meanwhile, &case);
                    }
                }
            }
        }
    }
    assert_eq!(phases.len(), 10, "a supervisor was not lost in every phase");
}
