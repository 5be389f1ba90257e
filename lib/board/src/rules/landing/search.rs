//! Finding out why a batch failed its check.
//!
//! The first half of the suspects is tried next. If it passes it lands, and the
//! other half is left; if it fails, it is all that is suspected. A task is blamed
//! only when it has failed twice as the last suspect, on a target that passes.

use crate::{Failure, QueueState, RunId, Search, TaskId};

/// What the next run of a search checks.
pub struct Next {
    /// How many of the suspects are in its batch.
    pub suspects: usize,
    pub baseline: Option<String>,
    pub is_second_look: bool,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    Nothing,
    /// What failed in this run has passed since.
    Flaky(RunId),
    Culprit(TaskId, Failure),
    /// The target fails by itself.
    Red(Failure),
}

pub fn next(state: &QueueState, search: &Search) -> Next {
    let count = search.suspects.len();
    if state.green.as_ref() == Some(&search.failure.tip) {
        return Next { suspects: (count / 2).max(1), baseline: None, is_second_look: count == 1 };
    }
    Next {
        suspects: count,
        baseline: Some(search.failure.tip.clone()),
        is_second_look: search.baseline_failure.is_some(),
    }
}

/// `checked` passed, merged. `landed_at` is the target's new tip, if it was moved.
pub fn tasks_passed(
    state: &mut QueueState,
    checked: &[(TaskId, String)],
    landed_at: Option<&str>,
) -> Finding {
    if let Some(tip) = landed_at {
        state.green = Some(tip.into());
    }
    let Some(mut search) = state.search.take() else { return Finding::Nothing };
    if checked.starts_with(&search.suspects) {
        return Finding::Flaky(search.failure.run);
    }
    if search.suspects.starts_with(checked) {
        if let Some(tip) = landed_at {
            search.suspects.drain(..checked.len());
            search.failure.tip = tip.into();
        }
        state.search = Some(search);
    }
    Finding::Nothing
}

pub fn tasks_failed(
    state: &mut QueueState,
    checked: Vec<(TaskId, String)>,
    failure: Failure,
) -> Finding {
    let earlier = state.search.take().filter(|search| search.suspects == checked);
    if let Some(red) = state.red.clone().filter(|red| red.tip == failure.tip) {
        return Finding::Red(red);
    }
    let failures = earlier.map_or(0, |search| search.failures) + 1;
    state.search = Some(Search { suspects: checked, failure, failures, baseline_failure: None });
    culprit(state)
}

pub fn baseline_passed(state: &mut QueueState, tip: &str) -> Finding {
    state.green = Some(tip.into());
    match state.search.as_mut().and_then(|search| search.baseline_failure.take()) {
        Some(run) => Finding::Flaky(run),
        None => culprit(state),
    }
}

pub fn baseline_failed(state: &mut QueueState, failure: Failure) -> Finding {
    if let Some(search) = &mut state.search
        && search.baseline_failure.is_none()
    {
        search.baseline_failure = Some(failure.run);
        return Finding::Nothing;
    }
    state.search = None;
    state.red = Some(failure.clone());
    Finding::Red(failure)
}

/// Ends the search, if it has its answer.
fn culprit(state: &mut QueueState) -> Finding {
    let is_proven = |search: &mut Search| {
        search.suspects.len() == 1
            && search.failures >= 2
            && state.green.as_ref() == Some(&search.failure.tip)
    };
    match state.search.take_if(is_proven) {
        Some(search) => Finding::Culprit(search.suspects[0].0, search.failure),
        None => Finding::Nothing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lands eight tasks. `fails` is given the check's number and the tasks that it sees.
    /// Returns the findings, and how many checks there were.
    fn play(fails: impl Fn(i64, &[i64]) -> bool) -> (Vec<Finding>, i64) {
        let mut state = QueueState::default();
        let mut queued: Vec<i64> = (1..=8).collect();
        let mut landed = Vec::new();
        let mut findings = Vec::new();
        let mut run = 0;
        while !queued.is_empty() {
            run += 1;
            let step = state.search.as_ref().map(|search| next(&state, search));
            let is_baseline = step.as_ref().is_some_and(|step| step.baseline.is_some());
            let count =
                if is_baseline { 0 } else { step.map_or(queued.len(), |step| step.suspects) };
            let checked: Vec<_> =
                queued[..count].iter().map(|&id| (TaskId(id), String::new())).collect();
            let tip = format!("{landed:?}");
            let failure = Failure { tip: tip.clone(), run: RunId(run), ..Failure::default() };
            let finding = match (is_baseline, fails(run, &[&landed, &queued[..count]].concat())) {
                (true, true) => baseline_failed(&mut state, failure),
                (true, false) => baseline_passed(&mut state, &tip),
                (false, true) => tasks_failed(&mut state, checked, failure),
                (false, false) => {
                    landed.extend(queued.drain(..count));
                    tasks_passed(&mut state, &checked, Some(&format!("{landed:?}")))
                }
            };
            match &finding {
                Finding::Nothing => continue,
                Finding::Culprit(task, _) => queued.retain(|&id| id != task.0),
                Finding::Red(_) => queued.clear(),
                Finding::Flaky(_) => {}
            }
            findings.push(finding);
        }
        (findings, run)
    }

    #[test]
    fn a_bad_task_is_found_wherever_it_stands_and_whichever_check_is_flaky() {
        for bad in 1..=8 {
            for flaky in 0..10 {
                let (findings, checks) = play(|run, tasks| run == flaky || tasks.contains(&bad));
                let blamed = findings.iter().filter_map(|finding| match finding {
                    Finding::Culprit(task, _) => Some(task.0),
                    _ => None,
                });
                assert_eq!(Vec::from_iter(blamed), [bad], "with check {flaky} flaky");
                assert!(flaky > 0 || checks <= 7, "task {bad} took {checks} checks");
            }
        }
    }

    #[test]
    fn one_failure_blames_nobody_and_a_red_target_takes_three_checks() {
        assert_eq!(play(|run, _| run == 1).0, [Finding::Flaky(RunId(1))]);
        assert!(matches!(play(|_, _| true), (found, 3) if matches!(found[..], [Finding::Red(_)])));
    }
}
