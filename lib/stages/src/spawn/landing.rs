//! The plan of a landing run: merge, `setup`, the check, and the move of the target.

use super::environment::environment;
use anyhow::Result;
use kb_board::{Batch, Board, Member, Tx, text};
use kb_config::Config;
use kb_host::git::{Landing, Submission};
use kb_host::plan::{Plan, PlannedStep};
use kb_host::{Home, setup_mark};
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
    let profile = config.profile(run.profile.as_deref()).unwrap_or(&config.defaults);

    let read_member = |tx: &Tx, member: &Member| {
        let task = tx.task(member.task)?;
        let source = task.work.as_ref().map(|work| tx.run(work.run)).transpose()?.flatten();
        Ok((Submission::of(tx, &task, member.method, &batch.settings)?, source))
    };
    let (members, state, is_shared) = board.read(|tx| {
        let members: kb_board::Result<Vec<_>> =
            batch.tasks.iter().map(|member| read_member(tx, member)).collect();
        Ok((members?, tx.queue_state(&batch.queue())?, tx.is_shared))
    })?;
    let (submissions, sources): (Vec<_>, Vec<_>) = members.into_iter().unzip();
    let mut bundles = Vec::new();
    for source in sources.iter().flatten() {
        bundles.extend(home.fetch_bundle(board, source, dir.path())?);
    }

    // Profiles that prepare a workspace alike share one.
    let workspace = home.landing().join(text::digest(&(
        batch.queue(),
        profile.policy().preparation,
        &run.sandbox,
    )));
    let mut env = environment(home, profile, facts, &workspace)?;
    env.remove("KB_BRIEF");
    env.remove("KB_CHECKPOINT");
    env.insert("KB_BRANCH".into(), batch.target.branch.clone());
    let merged = if batch.baseline.is_some() { Vec::new() } else { batch.ids() };
    env.insert(
        "KB_LANDING".into(),
        merged.iter().map(ToString::to_string).collect::<Vec<_>>().join(","),
    );

    let setup = profile.setup.as_ref().filter(|_| batch.check.is_some());
    let steps = [
        Some(PlannedStep::merge()),
        setup.map(|command| PlannedStep::setup(command, setup_mark::of(&workspace))),
        Some(PlannedStep::landing_check(batch.check.as_ref(), dir.passed_mark())),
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
            workspace: workspace.clone(),
            copy: profile.copy.iter().map(Into::into).collect(),
            is_sandboxed: run.sandbox.is_some(),
            moved_elsewhere: state.last_move.filter(is_elsewhere).map(|(_, commit)| commit),
            submissions,
            bundles,
        }),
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
