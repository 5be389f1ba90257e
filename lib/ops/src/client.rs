//! One actor's use of one board.

use kb_board::rules::access::{self, Action, authorize};
use kb_board::rules::sandbox;
use kb_board::{Actor, NO_REVIEWER, Place, Result, Spec, Task, TaskId, TaskRef, Tx, invalid, text};
use kb_config::Config;
use kb_host::{Home, Secrets};

#[derive(Debug, Clone)]
pub struct Client {
    pub home: Home,
    pub actor: Actor,
}

impl Client {
    /// A task that the actor has named in order to look at it.
    pub fn look_up(&self, tx: &Tx, name: &TaskRef) -> Result<Task> {
        authorize(tx, &self.actor, Action::Read, Some(name))?;
        tx.named(name)
    }

    /// As [`Client::look_up`], for one who needs only the id.
    pub fn look_up_id(&self, tx: &Tx, name: &TaskRef) -> Result<TaskId> {
        authorize(tx, &self.actor, Action::Read, Some(name))?;
        tx.id_of(name)
    }

    /// Refuses a name that no profile here can work under. On a shared board another host may have it.
    pub(crate) fn check_profile(
        &self,
        config: Option<&Config>,
        role: &str,
        name: &str,
    ) -> Result<()> {
        let Some(config) = config else { return Ok(()) };
        let workers = config.profiles.iter().filter(|(_, profile)| profile.command.is_some());
        let names: Vec<_> = workers.map(|(name, _)| name).collect();
        if names.iter().any(|known| *known == name)
            || matches!(self.home.place(), Ok(Place::Postgres(_)))
        {
            return Ok(());
        }
        let others = if names.is_empty() {
            "add one".into()
        } else {
            format!("it has {}", text::listed(&names, 10))
        };
        Err(invalid!(
            "the {role} has no profile: config.toml has no [profile.{name}] with an `agent` or a `command`; {others}"
        ))
    }

    pub(crate) fn check_reviewer(&self, config: Option<&Config>, spec: &Spec) -> Result<()> {
        let name = spec.reviewer.as_deref().filter(|name| *name != NO_REVIEWER);
        name.map_or(Ok(()), |name| self.check_profile(config, "reviewer", name))
    }

    /// What a run says goes on to commits and notifications, so the keys that it holds are taken out.
    pub(crate) fn mask<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        if let Some(run) = self.actor.run_id() {
            let secrets = std::cell::LazyCell::new(|| match self.home.run_dir(run).plan() {
                Ok(Some(plan)) => plan.secrets(),
                _ => Secrets::of_environment(),
            });
            texts.into_iter().for_each(|text| *text = secrets.mask_values(text));
        }
    }

    /// The tasks that the actor may see, unless that is all of them.
    pub fn visible(&self, tx: &Tx) -> Result<Option<Vec<TaskId>>> {
        let run = access::sandboxed_run(tx, &self.actor)?;
        run.map(|run| Ok(Vec::from_iter(sandbox::visible(tx, &run)?))).transpose()
    }
}
