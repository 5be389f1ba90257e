//! The flags that say which board, and on behalf of which run.

use anyhow::Result;
use kb_board::{Actor, Lease, Tx, Via, Who, invalid};
use kb_host::{Home, linux::Mark, sandbox::door};

/// The board that this process was pointed to.
pub(crate) static IN_USE: std::sync::OnceLock<Home> = std::sync::OnceLock::new();

#[derive(clap::Args, Debug)]
pub struct BoardArgs {
    /// The board: a name, or a path with a slash in it
    #[arg(long, global = true, env = "KB_BOARD", value_name = "NAME|PATH", help_heading = "Board")]
    board: Option<String>,
}

impl BoardArgs {
    pub fn open(&self) -> Result<(Home, kb_board::Board)> {
        let home = self.home()?;
        Ok((home.clone(), home.open()?))
    }

    /// Inside a run, any board but the run's own is refused.
    pub fn home(&self) -> Result<Home> {
        let own = std::env::var("KB_RUN_BOARD").ok().filter(|own| !own.is_empty());
        let given = self.board.as_deref().filter(|board| !board.is_empty());
        let home = Home::locate(given.or(own.as_deref()).unwrap_or("default"))?;
        _ = IN_USE.set(home.clone());
        match own {
            Some(own) if Home::locate(&own)?.path() != home.path() => Err(invalid!(
                "this run belongs to the board {own} and may use no other; leave out --board"
            )
            .into()),
            Some(_) => {
                let run = std::env::var("KB_RUN")
                    .ok()
                    .and_then(|run| run.parse().ok())
                    .or_else(|| Some(home.marked_lease()?.run));
                Ok(home.in_run(run))
            }
            None => Ok(home),
        }
    }
}

#[derive(clap::Args)]
pub struct LeaseArgs {
    /// Act as the run that holds this lease
    #[arg(long, global = true, env = "KB_LEASE", hide_env_values = true, help_heading = "Board")]
    lease: Option<String>,
}

impl LeaseArgs {
    /// The run whose lease was given, or else the one whose mark this process has, or else the user.
    pub fn actor(&self, home: &Home, via: Via) -> kb_board::Result<Actor> {
        let user = std::env::var("USER").ok().filter(|user| !user.is_empty());
        let who = match self.lease()?.or_else(|| home.marked_lease()) {
            Some(lease) => Who::Run(lease),
            None => Who::Person(user.unwrap_or_else(|| "user".into())),
        };
        Ok(Actor { who, via })
    }

    /// As [`LeaseArgs::actor`], but the mark of a run on this process comes
    /// before the lease, which is only a variable.
    pub fn marked_actor(&self, home: &Home, tx: &Tx, via: Via) -> kb_board::Result<Actor> {
        if !door::is_call()
            && let Some(mark) = Mark::own()
            && let Some(run) =
                tx.open_runs()?.into_iter().find(|run| Mark::from(&run.lease()) == mark)
        {
            return Ok(Actor { who: Who::Run(run.lease()), via });
        }
        self.actor(home, via)
    }

    pub fn lease(&self) -> kb_board::Result<Option<Lease>> {
        // A sandbox chooses the arguments, and its door sets the variable.
        if door::is_call() {
            return std::env::var("KB_LEASE").unwrap_or_default().parse().map(Some);
        }
        let read = |file: std::ffi::OsString| {
            kb_host::read_plain(file.as_ref(), kb_board::bounds::TITLE)
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .map_err(|why| invalid!("cannot read KB_LEASE_FILE {file:?}: {why}"))
        };
        let lease = self
            .lease
            .clone()
            .map(Ok)
            .or_else(|| std::env::var_os("KB_LEASE_FILE").map(read))
            .transpose()?;
        lease.filter(|lease| !lease.is_empty()).map(|lease| lease.parse()).transpose()
    }
}
