//! What is allowed in a task, and is most likely a mistake.

use crate::Client;
use kb_board::{Argv, Spec, Status, Task, text};
use kb_config::Config;
use kb_host::sandbox::door;
use kb_host::{Variables, launch};
use std::collections::BTreeSet;

/// Of a batch's different assignees, and of its programs, so many are looked at.
const MOST: usize = 20;

/// Of a batch, a task for each different assignee and each different program.
#[derive(Default)]
pub(crate) struct Samples {
    assignees: BTreeSet<String>,
    programs: BTreeSet<String>,
    specs: Vec<Spec>,
}

impl Samples {
    pub fn note(&mut self, spec: &Spec) {
        let is_new = |known: &mut BTreeSet<String>, name: Option<&String>, most| {
            name.is_some_and(|name| {
                known.len() < most && !known.contains(name) && known.insert(name.clone())
            })
        };
        // Most assignees are in the config, and so make no doubt.
        let has_new_assignee = is_new(&mut self.assignees, spec.assignee.as_ref(), 50 * MOST);
        let program = spec.command.as_ref().map(|argv| &argv.words()[0]);
        if is_new(&mut self.programs, program, MOST) || has_new_assignee {
            let (assignee, command) = (spec.assignee.clone(), spec.command.clone());
            self.specs.push(Spec { assignee, command, ..Spec::default() });
        }
    }

    pub fn all(&self) -> &[Spec] {
        &self.specs
    }
}

impl Client {
    pub(crate) fn doubts(
        &self,
        config: Option<&Config>,
        specs: &[Spec],
        variables: &Variables,
    ) -> Vec<String> {
        let Some(config) = config else { return Vec::new() };
        let assignees: BTreeSet<_> =
            specs.iter().filter_map(|spec| spec.assignee.as_deref()).collect();
        let mut doubts: Vec<_> =
            assignees.into_iter().filter_map(|name| of_assignee(config, name)).take(MOST).collect();
        // A sandbox is not told what is on this machine.
        if !door::is_call() {
            let mut seen = BTreeSet::new();
            for spec in specs {
                let Some(argv) = &spec.command else { continue };
                if seen.len() < MOST && seen.insert(&argv.words()[0]) {
                    let profile =
                        config.profile(spec.assignee.as_deref()).unwrap_or(&config.defaults);
                    doubts
                        .extend(of_command(argv, variables.search_path(&profile.env, &own_path())));
                }
            }
        }
        doubts
    }

    /// For an edit that has been made.
    pub fn doubts_of_edit(&self, spec: &Spec, tasks: &[Task]) -> Vec<String> {
        let mut doubts = self.doubts(
            self.home.config().ok().as_ref(),
            std::slice::from_ref(spec),
            &Variables::default(),
        );
        let is_the_work = spec.title.is_some()
            || spec.body.is_some()
            || spec.command.is_some()
            || spec.verify.is_some()
            || spec.assignee.is_some()
            || spec.model.is_some()
            || spec.skills.is_some();
        let running = tasks
            .iter()
            .filter(|task| task.status == Status::Running && task.run != self.actor.run_id());
        doubts.extend(running.filter(|_| is_the_work).map(|Task { id, .. }| {
            let release = self.home.command(format_args!("release {id}"));
            format!("task {id} is running as it was before this edit, and may finish so; `{release}` starts it again with the edit")
        }));
        doubts
    }
}

fn of_assignee(config: &Config, name: &str) -> Option<String> {
    let known: Vec<_> = config.profiles.keys().collect();
    let others = if known.is_empty() {
        String::new()
    } else {
        format!(" (it has {})", text::listed(&known, 10))
    };
    (!config.profiles.contains_key(name)).then(|| {
        format!("config.toml has no [profile.{name}]{others}, so no tick here starts that assignee's tasks")
    })
}

fn of_command(argv: &Argv, path: Option<String>) -> Option<String> {
    let program = &argv.words()[0];
    let operator =
        argv.words().iter().find(|word| ["|", "&&", "||", ">", ">>", "<"].contains(&word.as_str()));
    let advice = "for a line of shell, use --shell";
    if is_missing(program, path) {
        let is_a_line = program.contains([' ', '|', '&', ';', '<', '>', '=']);
        let more = if is_a_line {
            format!(", and no shell reads the command; {advice}")
        } else {
            String::new()
        };
        return Some(format!("there is no program {:?} on PATH{more}", text::head(program, 200)));
    }
    operator
        .map(|word| format!("no shell reads the command, so {word} is only an argument; {advice}"))
}

pub(crate) fn own_path() -> String {
    std::env::var("PATH").unwrap_or_default()
}

/// A relative path with a slash is in the workspace, and cannot be judged here.
pub fn is_missing(program: &str, path: Option<String>) -> bool {
    let first = program.split(' ').next().unwrap_or_default();
    let is_ours = launch::tools_dir().is_ok_and(|tools| tools.join(program).is_file());
    (!first.contains('/') || program.starts_with('/'))
        && !is_ours
        && which::which_in(program, Some(path.unwrap_or_else(own_path)), "/").is_err()
}
