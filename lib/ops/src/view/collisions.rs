//! Which of the changes that have not landed conflict with each other, or with what has landed.
//!
//! Only two that may change the same file are merged, and the answer is kept in a file of the board.

use kb_board::rules::landing::queue;
use kb_board::{Status, Task, TaskId, Work, text};
use kb_host::git::Git;
use kb_host::{Home, JsonFile};
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// So many changes of a queue are compared.
const MOST_CHANGES: usize = 100;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Collision {
    /// Null for the target, as kb last moved it.
    pub task: Option<TaskId>,
    pub files: Vec<String>,
}

/// For two commits, the files in which they conflict.
type Known = BTreeMap<String, Vec<String>>;

/// A change, and another one or the target's commit.
struct Pair<'a> {
    ours: (TaskId, &'a Work),
    theirs: Option<(TaskId, &'a Work)>,
    commit: &'a str,
}

impl Pair<'_> {
    fn commits(&self) -> [&str; 2] {
        let mut commits = [&*self.ours.1.commit, self.commit];
        commits.sort();
        commits
    }

    fn name(&self) -> String {
        text::digest(&self.commits())
    }

    fn works(&self) -> impl Iterator<Item = &Work> {
        [self.ours].into_iter().chain(self.theirs).map(|(_, work)| work)
    }

    /// A conflict in any other file is between what they are built on.
    /// For a work with unlisted files, [`merge_each`] has asked git.
    fn both_change(&self, file: &String) -> bool {
        self.works().all(|work| work.has_unlisted_files() || work.files.contains(file))
    }
}

/// `tips` has a commit for each queue's name. A pair that git cannot merge, as when another host
/// has its commits, is left out.
pub fn among(
    home: &Home,
    tasks: &[Task],
    tips: &BTreeMap<String, String>,
) -> BTreeMap<TaskId, Vec<Collision>> {
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for task in tasks.iter().filter(|task| task.has_work_to_land()) {
        queues.entry(queue::name_of(task)).or_default().push(task);
    }
    let file = JsonFile::<Known>::at(home.path().join("collisions.json"));
    let before = file.read().ok().flatten().unwrap_or_default();
    let (mut known, mut found) = (Known::new(), BTreeMap::<_, Vec<_>>::new());
    for (name, tasks) in &queues {
        let pairs = rivals(&tasks[..tasks.len().min(MOST_CHANGES)], tips.get(name));
        known.extend(
            pairs.iter().filter_map(|pair| Some((pair.name(), before.get(&pair.name())?.clone()))),
        );
        let new = Vec::from_iter(pairs.iter().filter(|pair| !known.contains_key(&pair.name())));
        known.extend(merge_each(new).unwrap_or_default());
        for pair in &pairs {
            let all = known.get(&pair.name()).into_iter().flatten();
            let files = Vec::from_iter(all.filter(|file| pair.both_change(file)).cloned());
            if files.is_empty() {
                continue;
            }
            let (one, other) = (pair.ours.0, pair.theirs.map(|(other, _)| other));
            if let Some(other) = other {
                found
                    .entry(other)
                    .or_default()
                    .push(Collision { task: Some(one), files: files.clone() });
            }
            found.entry(one).or_default().push(Collision { task: other, files });
        }
    }
    if known.keys().any(|pair| !before.contains_key(pair)) {
        _ = file.write(&known);
    }
    found
}

/// Those that may change the same file, and of which neither is built on the other.
fn rivals<'a>(tasks: &[&'a Task], tip: Option<&'a String>) -> Vec<Pair<'a>> {
    let mut pairs = Vec::new();
    for (at, task) in tasks.iter().enumerate() {
        let Some(work) = &task.work else { continue };
        let (ours, files) = ((task.id, work), BTreeSet::from_iter(&work.files));
        // By history, work that is built on a squashed task conflicts with the squash.
        if task.status == Status::Review && work.built_on.is_empty() {
            pairs.extend(tip.map(|commit| Pair { ours, theirs: None, commit }));
        }
        for other in &tasks[at + 1..] {
            let Some(theirs) = &other.work else { continue };
            let may_share_a_file = work.has_unlisted_files()
                || theirs.has_unlisted_files()
                || theirs.files.iter().any(|file| files.contains(file));
            if may_share_a_file && !work.is_built_on(other.id) && !theirs.is_built_on(task.id) {
                pairs.push(Pair { ours, theirs: Some((other.id, theirs)), commit: &theirs.commit });
            }
        }
    }
    pairs
}

fn merge_each(mut pairs: Vec<&Pair>) -> anyhow::Result<Known> {
    let Some(first) = pairs.first() else { return Ok(Known::new()) };
    let repo = Git::repository(&first.ours.1.repo)?;
    let mut here = BTreeSet::from_iter(pairs.iter().flat_map(|pair| pair.commits()));
    here.retain(|commit| repo.commit(commit).is_some());
    pairs.retain(|pair| pair.commits().iter().all(|commit| here.contains(commit)));
    let Some(first) = pairs.first() else { return Ok(Known::new()) };
    let commits = Vec::from_iter(pairs.iter().map(|pair| pair.commits()));
    let mut known = Known::new();
    for (pair, mut files) in pairs.iter().zip(repo.collisions(&commits, &first.ours.1.start)?) {
        for work in pair.works().filter(|work| work.has_unlisted_files()) {
            if files.is_empty() {
                break;
            }
            let changed = repo.differences(&work.base, &work.commit)?;
            files.retain(|file| changed.contains_key(Path::new(file)));
        }
        known.insert(pair.name(), files);
    }
    Ok(known)
}

/// One phrase for each set of files, with all the tasks that conflict there.
pub fn in_words(collisions: &[Collision]) -> Option<String> {
    let mut by_files = BTreeMap::<_, Vec<_>>::new();
    for Collision { task, files } in collisions {
        by_files.entry((task.is_some(), files)).or_default().extend(*task);
    }
    let phrase = |((_, files), mut tasks): ((bool, &Vec<String>), Vec<TaskId>)| {
        tasks.sort();
        let others = match tasks.len() {
            0 => "what has landed".into(),
            1 => text::tasks(&tasks),
            _ => format!("tasks {}", text::listed(&tasks, 20)),
        };
        format!("with {others} in {}", super::words::one_line(&text::listed(files, 3)))
    };
    let phrases = Vec::from_iter(by_files.into_iter().map(phrase));
    (!phrases.is_empty()).then(|| format!("conflicts {}", phrases.join("; ")))
}
