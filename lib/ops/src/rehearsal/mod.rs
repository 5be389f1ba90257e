//! Trying a repository's `setup` and check on its untouched target, as the night's first survey would.

mod cures;
mod stage;

pub use stage::Progress;

use crate::Client;
use crate::needs::{Check, Finding, problem};
use anyhow::{Context, Result};
use kb_board::{Workspace, failing, lacks, text};
use kb_config::{Config, Profile, Repo};
use kb_host::git::Git;
use kb_host::{repos, sandbox};
use serde::Serialize;
use stage::Stage;
use std::time::Duration;

#[derive(Default, Serialize)]
pub struct Rehearsal {
    pub setup_seconds: Option<f64>,
    pub check_seconds: Option<f64>,
    pub check_passed: Option<bool>,
    /// Whether the check fails once the clone's source files are broken.
    pub tests_the_clone: Option<bool>,
    pub findings: Vec<Finding>,
}

impl Client {
    /// It is tried as the first profile that would work there does it.
    pub fn rehearse(
        &self,
        config: &Config,
        repo: &Repo,
        tell: &dyn Fn(Progress),
    ) -> Result<Rehearsal> {
        let mut workers =
            Vec::from_iter(config.profiles.iter().filter(|(_, profile)| !profile.shuns_repos()));
        workers.sort_by_key(|(_, profile)| {
            (profile.command.is_none(), profile.repo() != Some(&repo.path))
        });
        let name = workers.first().map(|(name, _)| name.as_str());
        let profile = config.profile_in(name, Some(&Workspace::Clone(repo.path.clone())));
        let profile = &*profile.context("the profile is gone")?;
        if repo.fault.is_some() || (profile.setup.is_none() && profile.verify.is_none()) {
            return Ok(Rehearsal::default());
        }
        if !profile.has_opted_out
            && let Some(why) = sandbox::obstacle()
        {
            let finding = problem(
                Check::Sandbox,
                format_args!("nothing was rehearsed: {why}"),
                sandbox::cure(),
            );
            return Ok(Rehearsal { findings: vec![finding.harmless()], ..Rehearsal::default() });
        }
        let git = Git::repository(&repo.path)?;
        let landing = &profile.landing;
        let tip = repos::tip_of_target(&git, landing.land.as_deref(), &landing.land_remote)
            .map_or_else(|| git.base(None), Ok)?;
        let stage = Stage::set(&self.home, &git, &tip, name, profile)?;
        let cures =
            cures::Cures { home: &self.home, repo, git: &git, profile, name, log: &stage.log };
        let rehearsal = play(&stage, profile, &cures, tell);
        stage.clear()?;
        self.home.lift_holds(Duration::ZERO);
        rehearsal
    }
}

fn play(
    stage: &Stage,
    profile: &Profile,
    cures: &cures::Cures,
    tell: &dyn Fn(Progress),
) -> Result<Rehearsal> {
    let mut rehearsal = Rehearsal::default();
    let label = cures.repo.label();
    if let Some(setup) = &profile.setup {
        let tried = stage.run("setup", setup, ["done", "failed"], tell)?;
        rehearsal.setup_seconds = Some(tried.took.as_secs_f64());
        if !tried.has_passed {
            let said = failing::in_setup(&tried.output).unwrap_or("it prints nothing".into());
            let finding =
                format!("`setup` fails in a clone of {label}, so its tasks will wait: {said}");
            rehearsal.findings.push(problem(
                Check::Rehearsal,
                finding,
                cures.of("setup", &tried.output),
            ));
            return Ok(rehearsal);
        }
    }
    let Some(check) = &profile.verify else { return Ok(rehearsal) };
    let tried = stage.run("check", check, ["passed", "failed"], tell)?;
    rehearsal.check_seconds = Some(tried.took.as_secs_f64());
    rehearsal.check_passed = Some(tried.has_passed);
    if !tried.has_passed {
        let cure = cures.of("verify", &tried.output);
        let said = failing::in_output(&tried.output).unwrap_or("it prints nothing".into());
        rehearsal.findings.push(match lacks::missing_program(&tried.output) {
            Some(program) => {
                let finding = format!("the check of {label} needs the program {program}, so its tasks will wait");
                problem(Check::Rehearsal, finding, cure)
            }
            None => {
                let finding = format!("the check fails in a clone of {label}: {said}; tasks will start, and each must mend that");
                problem(Check::Rehearsal, finding, cure).harmless()
            }
        });
        return Ok(rehearsal);
    }
    let broken = stage.break_sources(profile)?;
    if !broken.is_empty() {
        let tried = stage.run(
            "the check on deliberately broken code,",
            check,
            ["still passed", "failed, as it should"],
            tell,
        )?;
        rehearsal.tests_the_clone = Some(!tried.has_passed);
        let finding = format!(
            "the check of {label} passes though {} cannot be run in the clone, so it does not test a task's code",
            text::listed(&broken, 3)
        );
        rehearsal.findings.extend(
            tried.has_passed.then(|| problem(Check::Rehearsal, finding, cures.of_blind_check())),
        );
    }
    Ok(rehearsal)
}
