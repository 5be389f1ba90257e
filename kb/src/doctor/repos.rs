//! What may be wrong with the repositories that the config names.

use kb_config::{Config, Repo};
use kb_host::git::Git;
use kb_host::repos::tip_of_target;
use kb_ops::needs::{Check, Finding, problem};

pub fn examine(config: &Config) -> Vec<Finding> {
    config.repos.iter().filter_map(finding).collect()
}

fn finding(repo: &Repo) -> Option<Finding> {
    if let Some(why) = &repo.fault {
        return Some(problem(Check::Config, why, "correct that, and commit it to the target"));
    }
    let table = format!("[repo.{}]", repo.name.as_ref()?);
    let git = match Git::repository(&repo.path) {
        Ok(git) => git,
        Err(why) => {
            let fix = "correct its `path`, or remove the table if another has the new path. Correct each \
                       `workspace` that has the old path too, and move queued tasks with `kb edit ID --repo NAME`";
            return Some(problem(Check::Config, format_args!("{table}: {why}"), fix));
        }
    };
    let remote = repo.own.land_remote.clone().or(repo.committed.land_remote.clone()).flatten();
    if let Some(Some(branch)) = &repo.own.land
        && tip_of_target(&git, Some(branch), &remote).is_none()
    {
        let fix = "correct its `land`, and move queued tasks with `kb edit ID --base BRANCH --land BRANCH`";
        return Some(problem(
            Check::Config,
            format_args!("{table} lands on {branch}, and there is no such branch"),
            fix,
        ));
    }
    let keys = repo.hidden_keys().join("` and `");
    let finding = format!("{table} overrides the `{keys}` of the project's .kb.toml");
    (!keys.is_empty()).then(|| {
        problem(Check::Config, finding, "to use the project's, delete yours from config.toml")
            .harmless()
    })
}
