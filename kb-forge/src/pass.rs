//! One pass over one repository's forge, from taking its turn to noting how it went.

use crate::address::Address;
use crate::api::{Api, Cache};
use crate::failure::{Trouble, explain};
use crate::forge::{Forge, dialect};
use crate::hold::Hold;
use crate::visit::Visit;
use crate::{issues, requests};
use anyhow::Result;
use kb_board::rules::passes::{self, Bar, Failure};
use kb_board::{Task, Workspace};
use kb_cli::output;
use kb_config::{Config, ForgeSettings};
use kb_git::Git;
use kb_host::Home;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

struct Pass<'a> {
    home: &'a Home,
    config: &'a Config,
    settings: ForgeSettings,
    hold: Hold<'a>,
    cache: RefCell<Cache>,
    errors: RefCell<Vec<anyhow::Error>>,
}

/// The caller has this host's lock. Says whether all went well.
pub fn make(home: &Home, config: &Config, repo: &Path) -> Result<bool> {
    let (mut board, host) = (home.open()?, home.host_id()?);
    let name = config.repo_at(repo).map_or(repo.display().to_string(), |known| known.label());
    if let Some(bar) = board.write(|tx| passes::begin(tx, repo, &host))? {
        output::say(match bar {
            Bar::OtherHost => format!("{name}: another host is making a pass"),
            Bar::RateLimit(end) => {
                format!("{name}: the forge has asked for no request before {}", end.local())
            }
        });
        return Ok(true);
    }
    let pass = Pass {
        settings: config.forge_of(repo),
        hold: Hold::new(board, repo, host),
        cache: Cache::read(home.forge_cache(repo)).into(),
        errors: RefCell::default(),
        home,
        config,
    };
    let last = pass.visit_each_remote().err();
    let (failure, asked) = pass.outcome(last);
    if let Some(wait) = asked {
        output::say(format_args!(
            "{name}: the forge has asked for a pause of {} s",
            wait.as_secs()
        ));
    }
    if let Some(Failure { error, cure }) = &failure {
        let cure = cure.as_ref().map(|cure| format!("; {cure}")).unwrap_or_default();
        output::say(format_args!("{name}: {error}{cure}"));
    }
    let Pass { hold, cache, .. } = pass;
    let saved = cache.into_inner().save();
    let is_fine = failure.is_none();
    hold.board.borrow_mut().write(|tx| passes::end(tx, repo, &hold.host, failure, asked))?;
    saved.map(|()| is_fine)
}

impl Pass<'_> {
    fn visit_each_remote(&self) -> Result<()> {
        let repo = self.hold.repo;
        let git = Git::repository(repo)?;
        let tasks = self.hold.board.borrow_mut().read(|tx| tx.followed_tasks(repo))?;
        let workspace = Workspace::Clone(repo.into());
        let profile = self.config.profile_in(self.settings.assignee.as_deref(), Some(&workspace));
        let of_issues = profile
            .and_then(|profile| profile.landing.land_remote.clone())
            .unwrap_or("origin".into());
        let has_issues =
            self.settings.label.is_some() || tasks.iter().any(|task| task.labelled().is_some());
        let remotes =
            tasks.iter().filter_map(remote_of_request).chain(has_issues.then_some(&*of_issues));

        for remote in BTreeSet::from_iter(remotes) {
            let visit = self.visit(&git, remote)?;
            // A merge closes an issue. With the issues read first, no such merge is missed.
            let label = self.settings.label.as_ref().filter(|_| remote == of_issues);
            let listed = label.map(|label| visit.forge.labelled_issues(label)).transpose();
            let own = tasks.iter().filter(|task| remote_of_request(task) == Some(remote));
            visit
                .carry_on(requests::follow_all(&visit, &Vec::from_iter(own.map(|task| task.id))))?;
            if remote == of_issues {
                issues::keep_in_step(&visit, listed?.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn visit<'a>(&'a self, git: &'a Git, remote: &'a str) -> Result<Visit<'a>> {
        let Self { home, config, settings, hold, cache, errors } = self;
        let dialect = dialect(settings.kind);
        let address = Address::of(git, remote, settings)?;
        let token = address.token(home, settings)?;
        let secrets =
            home.secrets(Some(config), None).with_named([("forge_token".into(), token.clone())]);
        let api = Api::new(dialect.manners(&address), token, cache, hold);
        let forge = Forge::open(dialect, api, &address)?;
        Ok(Visit { home, config, settings, hold, git, remote, forge, secrets, errors })
    }

    /// One failure stands for all: the first that has a cure. A rate limit is none, but a wait.
    fn outcome(
        &self,
        last: Option<anyhow::Error>,
    ) -> (Option<Failure>, Option<std::time::Duration>) {
        let token = match &self.settings.token {
            Some(_) => "the one that `forge_token` names",
            None => "it with `gh auth login`",
        };
        let (mut failures, mut asked) = (Vec::new(), None);
        for error in self.errors.take().into_iter().chain(last) {
            match error.downcast_ref() {
                Some(Trouble::RateLimit(wait)) => asked = Some(*wait),
                _ => failures.push(explain(&error, token, dialect(self.settings.kind).rights())),
            }
        }
        let secrets = self.home.secrets(Some(self.config), None);
        let first = failures.into_iter().min_by_key(|failure| failure.cure.is_none());
        (first.map(|failure| Failure { error: secrets.mask(&failure.error), ..failure }), asked)
    }
}

fn remote_of_request(task: &Task) -> Option<&str> {
    task.request().filter(|request| request.is_followed)?.push.target.remote.as_deref()
}
