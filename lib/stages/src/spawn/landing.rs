//! The plan of a landing run: the merge, the check, and the move of the target.

use super::check;
use super::environment::environment;
use anyhow::Result;
use kb_board::{Batch, Board, Member, Tx};
use kb_config::Config;
use kb_host::Home;
use kb_host::git::{Landing, Submission};
use kb_host::plan::{Plan, PlannedStep, Subject};
use kb_prompts::facts::Facts;

pub fn plan(
    home: &Home,
    board: &mut Board,
    config: &Config,
    facts: &Facts,
    batch: &Batch,
) -> Result<Plan> {
    let run = &facts.run;
    let dir = home.run_dir(run.id);
    let profile = &config.profile_for(run.profile.as_deref(), &facts.task);

    let read_member = |tx: &Tx, member: &Member| {
        let task = tx.task(member.task)?;
        let source = task.work.as_ref().map(|work| tx.run(work.run)).transpose()?.flatten();
        Ok((
            Submission::of(
                tx,
                &task,
                member.method,
                &batch.settings,
                &home.secrets(Some(config), Some(&task)),
            )?,
            source,
        ))
    };
    let (members, state, is_shared) = board.read(|tx| {
        let members: kb_board::Result<Vec<_>> =
            batch.tasks.iter().map(|member| read_member(tx, member)).collect();
        Ok((members?, tx.queue_state(&batch.queue())?, tx.is_shared))
    })?;
    let (submissions, sources): (Vec<_>, Vec<_>) = members.into_iter().unzip();
    let mut bundles = Vec::new();
    for source in sources.iter().flatten() {
        bundles.extend(home.fetch_bundles(board, source, &batch.repo, dir.path())?);
    }

    // Its commands are told the check's checkout instead.
    let workspace = home.landing();
    let mut env = environment(home, profile, facts, &workspace)?;
    env.remove("KB_BRIEF");
    env.remove("KB_CHECKPOINT");
    env.insert("KB_BRANCH".into(), batch.target.branch.clone());
    let merged = if batch.baseline.is_some() { Vec::new() } else { batch.ids() };
    env.insert(
        "KB_LANDING".into(),
        merged.iter().map(ToString::to_string).collect::<Vec<_>>().join(","),
    );

    let place = check::Place { repo: &batch.repo, branch: &batch.target.branch };
    let steps = [
        Some(PlannedStep::merge()),
        Some(PlannedStep::landing_check(batch.check.is_some(), dir.passed_mark())),
        batch.baseline.is_none().then(PlannedStep::land),
    ];
    let is_elsewhere = |(host, _): &(String, String)| {
        is_shared && batch.target.remote.is_none() && *host != run.host
    };
    Ok(Plan {
        version: Plan::VERSION,
        lease: run.lease(),
        task: run.task,
        limits: run.limits.clone(),
        unset_env: profile.unset_env.clone(),
        steps: steps.into_iter().flatten().collect(),
        landing: Some(Landing {
            batch: batch.clone(),
            folder: home.landing(),
            moved_elsewhere: state.last_move.filter(is_elsewhere).map(|(_, commit)| commit),
            submissions,
            bundles,
        }),
        check: Some(check::plan(
            Subject::Landing,
            place,
            batch.check.clone(),
            profile,
            facts,
            &Default::default(),
        )),
        rules: profile.rules.clone(),
        rate_limit_pattern: None,
        checkout: None,
        sandbox: None,
        agent: None,
        caller: None,
        last_comment: None,
        copy: None,
        workspace,
        env,
    })
}
