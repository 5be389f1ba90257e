//! `--env` and `--keep-env`.

use kb_board::{Result, invalid};
use kb_host::{Variables, launch::RUN_VARIABLES};
use std::env;

/// They describe the shell or a run, and would be wrong in the task.
const LEFT_OUT: [&str; 4] = ["PWD", "OLDPWD", "SHLVL", "_"];

#[derive(clap::Args)]
pub struct Flags {
    /// Give it a variable: with no value, this shell's; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Give it all of this shell's variables
    #[arg(long)]
    keep_env: bool,
}

impl Flags {
    /// A person's command also keeps their `PATH`, so that it runs the programs that their shell would.
    pub fn read(&self, is_person: bool) -> Result<Variables> {
        let is_kept = |name: &str| !RUN_VARIABLES.contains(&name) && !LEFT_OUT.contains(&name);
        let mut variables =
            Variables { path: env::var("PATH").ok().filter(|_| is_person), ..Variables::default() };
        for flag in &self.env {
            let (name, value) =
                flag.split_once('=').map_or((&**flag, None), |(name, value)| (name, Some(value)));
            if name.is_empty() || !is_kept(name) {
                return Err(invalid!(
                    "--env {name:?}: a task cannot be given that; kb sets the variables of a run"
                ));
            }
            let value = value.map_or_else(|| env::var(name), |value| Ok(value.into()));
            let value = value
                .map_err(|why| invalid!("--env {name}: {why}; export it, or write {name}=VALUE"))?;
            variables.given.insert(name.into(), value);
        }
        for (name, value) in env::vars_os().filter(|_| self.keep_env) {
            let name = name.to_string_lossy().into_owned();
            if is_kept(&name) {
                let value = value.into_string().map_err(|_| {
                    invalid!(
                        "--keep-env: {name} is not UTF-8; unset it, or name the others with --env"
                    )
                })?;
                variables.shell.insert(name, value);
            }
        }
        Ok(variables)
    }
}
