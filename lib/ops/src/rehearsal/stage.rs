//! The clone in which a rehearsal runs its commands.

use anyhow::Result;
use kb_board::{Argv, Patterns, bounds, text};
use kb_config::Profile;
use kb_host::git::{Disposable, Git, REPOSITORY_VARIABLES, ThrowawayCopy};
use kb_host::plan::LONGEST_SURVEY;
use kb_host::sandbox::{self, Project};
use kb_host::{Beneath, Home, launch, private_dir, virtualenvs};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// No language takes this at the start of a file.
const NONSENSE: &str = "kb_spoiled ) ] }\n";
/// These run or build the code, and would fail the check wherever it takes the code from.
const NOT_CODE: &str = ".* setup.py noxfile.py manage.py build.rs *.config.* *.conf.* run[-_]* scripts/ docs/ examples/";

/// What a rehearsal tells while it runs.
pub enum Progress<'a> {
    Begun {
        what: &'a str,
        command: &'a Argv,
    },
    /// With the last line of its output.
    Running {
        elapsed: Duration,
        line: &'a str,
    },
    Ended {
        elapsed: Duration,
        result: &'a str,
    },
}

pub struct Stage<'a> {
    home: &'a Home,
    repo: &'a Git,
    /// The profile, and its name.
    profile: &'a Profile,
    name: Option<&'a str>,
    path: PathBuf,
    files: Vec<String>,
    pub log: PathBuf,
    /// No survey fills the same caches meanwhile.
    _turn: File,
}

pub struct Tried {
    pub has_passed: bool,
    pub took: Duration,
    /// Its end.
    pub output: String,
}

impl<'a> Stage<'a> {
    pub fn set(
        home: &'a Home,
        repo: &'a Git,
        tip: &str,
        name: Option<&'a str>,
        profile: &'a Profile,
    ) -> Result<Self> {
        let is_sandboxed = !profile.has_opted_out;
        let preparation = sandbox::preparation(
            Some(&repo.dir),
            profile,
            is_sandboxed.then_some(&profile.confinement),
        );
        let project = Project::of(home, &preparation);
        let turn = project.await_turn()?;
        let path = home.path().join(format!("copies/rehearsal-{preparation}"));
        private_dir(path.parent().unwrap_or(&path))?;
        let copy = &Vec::from_iter(profile.copy.iter().map(PathBuf::from));
        let branch = profile.landing.land.as_deref().unwrap_or("rehearsal");
        Disposable { repo, path: &path, branch, copy, is_sandboxed }.make(tip)?;
        let entries = repo.entries(tip)?.into_iter().filter(|(_, entry)| entry.is_file());
        let files = entries.filter_map(|(path, _)| path.to_str().map(Into::into)).collect();
        let log = project.path().join("rehearsal.log");
        File::create(&log)?;
        Ok(Self { home, repo, profile, name, path, files, log, _turn: turn })
    }

    pub fn clear(&self) -> Result<()> {
        ThrowawayCopy::discard(&self.path)
    }

    /// `results` are the words for success and for failure.
    pub fn run(
        &self,
        what: &str,
        argv: &Argv,
        results: [&str; 2],
        tell: &dyn Fn(Progress),
    ) -> Result<Tried> {
        tell(Progress::Begun { what, command: argv });
        let mut log = File::options().read(true).append(true).open(&self.log)?;
        writeln!(log, "=== {what}: {argv}")?;
        let (start, began) = (log.metadata()?.len(), Instant::now());
        let mut command = self.command(argv)?;
        let has_passed = match command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn() {
            Err(why) => {
                writeln!(log, "cannot run {:?}: {why}", command.get_program()).map(|()| false)?
            }
            Ok(mut child) => loop {
                if let Some(status) = child.try_wait()? {
                    break status.success();
                }
                if began.elapsed() > LONGEST_SURVEY {
                    child.kill()?;
                    writeln!(log, "\nit has not ended within 30 minutes")?;
                }
                let line = text::last_lines(&tail(&log, start, 2000)?, 1, 2000).unwrap_or_default();
                tell(Progress::Running { elapsed: began.elapsed(), line: &line });
                std::thread::sleep(LOOK_EVERY);
            },
        };
        let took = began.elapsed();
        tell(Progress::Ended { elapsed: took, result: results[usize::from(!has_passed)] });
        Ok(Tried { has_passed, took, output: tail(&log, start, bounds::TAIL)? })
    }

    fn command(&self, argv: &Argv) -> Result<Command> {
        let mut command;
        if self.profile.has_opted_out {
            let env = &self.profile.env;
            command = Command::new(&argv.words()[0]);
            command.args(&argv.words()[1..]).env("PWD", &self.path);
            self.profile.unset_env.iter().for_each(|name| _ = command.env_remove(name));
            command.envs(env).envs(virtualenvs::python_path(&self.repo.dir, &self.path, env));
        } else {
            command = Command::new(launch::tools_dir()?.join("kb-sandbox"));
            command.arg("--board").arg(self.home.path()).arg("--rehearse").arg(&self.repo.dir);
            command
                .args(self.name.map(|name| format!("--profile={name}")))
                .arg("--")
                .args(argv.words());
        }
        REPOSITORY_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        command.current_dir(&self.path).stdin(Stdio::null());
        Ok(command)
    }

    /// Makes nonsense of each source file that is no test, and returns their names.
    pub fn break_sources(&self, profile: &Profile) -> Result<Vec<String>> {
        let tests = profile.evidence.tests.clone().unwrap_or_else(kb_ecosystems::tests);
        let (sources, spared) = (kb_ecosystems::sources(), tests.with(&Patterns::of(NOT_CODE)));
        let check = profile.verify.as_ref().map(Argv::to_string).unwrap_or_default();
        let is_code = |name: &&String| {
            sources.matches(name) && !spared.matches(name) && !check.contains(*name)
        };
        // The project's commands have run there, and may have left links.
        let clone = Beneath::top(&self.path)?;
        let broken =
            self.files.iter().filter(is_code).filter(|name| clone.write(name, NONSENSE).is_ok());
        Ok(broken.cloned().collect())
    }
}

/// Up to `most` bytes from the end of the log, and none from before `start`.
fn tail(log: &File, start: u64, most: usize) -> Result<String> {
    let end = log.metadata()?.len();
    let from = end.saturating_sub(most as u64).max(start).min(end);
    let mut bytes = vec![0; (end - from) as usize];
    log.read_exact_at(&mut bytes, from)?;
    Ok(text::uncoloured(&String::from_utf8_lossy(&bytes)))
}
