//! What keeps kb from a repository's forge.

use super::{Check, Finding, problem};
use kb_board::{Result, Tx};
use kb_config::Config;
use kb_host::Home;
use kb_host::passes::repos_with_a_forge;

/// One for each repository whose latest pass has failed. An outage needs nobody until it has lasted.
pub(super) fn failures(tx: &Tx, home: &Home, config: Option<&Config>) -> Result<Vec<Finding>> {
    let again = home.command("forge").replacen(' ', "-", 1);
    let mut findings = Vec::new();
    for repo in repos_with_a_forge(tx, config)? {
        let passes = tx.passes(&repo)?;
        let Some(error) = &passes.error else { continue };
        let known = config.and_then(|config| config.repo_at(&repo));
        let name = known.map_or(repo.display().to_string(), |known| known.label());
        let cure = passes.cure.as_deref().unwrap_or("kb keeps trying");
        let tasks =
            tx.followed_tasks(&repo)?.into_iter().filter(|task| task.awaited_on_forge().is_some());
        let found = problem(
            Check::Forge,
            format_args!("the forge of {name}: {error}"),
            format_args!("{cure}; `{again}` tries at once"),
        )
        .about(&passes.repo, tasks.map(|task| task.id).collect(), &[])
        .announced();
        findings.push(if passes.needs_person() { found } else { found.harmless() });
    }
    Ok(findings)
}
