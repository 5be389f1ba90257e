//! Which of the changes that have not landed conflict with each other.
//!
//! Only two that change the same file are merged, and the answer is kept in a file of the board.

use kb_board::{Task, TaskId, Work, text};
use kb_host::git::Git;
use kb_host::{Home, JsonFile};
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeMap;

/// So many changes of a queue are compared.
const MOST_CHANGES: usize = 100;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Collision {
    pub task: TaskId,
    pub files: Vec<String>,
}

/// For two commits, the files in which they conflict.
type Known = BTreeMap<String, Vec<String>>;
type Pair<'a> = [(TaskId, &'a Work); 2];

/// A pair that git cannot merge, as when another host has its commits, is left out.
pub fn among(home: &Home, tasks: &[&Task]) -> BTreeMap<TaskId, Vec<Collision>> {
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for task in tasks.iter().filter(|task| task.has_work_to_land()) {
        let Some(work) = &task.work else { continue };
        queues.entry((&work.repo, task.target())).or_default().push((task.id, work));
    }
    let file = JsonFile::<Known>::at(home.path().join("collisions.json"));
    let before = file.read().ok().flatten().unwrap_or_default();
    let (mut known, mut found) = (Known::new(), BTreeMap::<_, Vec<_>>::new());
    for changes in queues.values() {
        let pairs = rivals(&changes[..changes.len().min(MOST_CHANGES)]);
        let new =
            Vec::from_iter(pairs.iter().copied().filter(|pair| !before.contains_key(&name(pair))));
        known.extend(merge_each(&new).unwrap_or_default());
        for pair @ [(one, ours), (other, theirs)] in pairs {
            let Some(files) = before.get(&name(&pair)).or(known.get(&name(&pair))).cloned() else {
                continue;
            };
            known.insert(name(&pair), files.clone());
            // A conflict in any other file is with the target, which one of them has more of.
            let files = Vec::from_iter(
                files
                    .into_iter()
                    .filter(|file| ours.files.contains(file) && theirs.files.contains(file)),
            );
            if !files.is_empty() {
                found.entry(one).or_default().push(Collision { task: other, files: files.clone() });
                found.entry(other).or_default().push(Collision { task: one, files });
            }
        }
    }
    if known.keys().any(|pair| !before.contains_key(pair)) {
        _ = file.write(&known);
    }
    found
}

/// Those that change the same file, and of which neither is built on the other.
fn rivals<'a>(changes: &[(TaskId, &'a Work)]) -> Vec<Pair<'a>> {
    let is_on = |work: &Work, task| work.built_on.iter().any(|below| below.task == task);
    let mut pairs = Vec::new();
    for (at, &(one, ours)) in changes.iter().enumerate() {
        let files = std::collections::HashSet::<&String>::from_iter(&ours.files);
        for &(other, theirs) in &changes[at + 1..] {
            if theirs.files.iter().any(|file| files.contains(file))
                && !is_on(ours, other)
                && !is_on(theirs, one)
            {
                pairs.push([(one, ours), (other, theirs)]);
            }
        }
    }
    pairs
}

fn name([(_, one), (_, other)]: &Pair) -> String {
    text::digest(&[(&one.commit).min(&other.commit), (&one.commit).max(&other.commit)])
}

fn merge_each(pairs: &[Pair]) -> anyhow::Result<Known> {
    let Some([(_, first), _]) = pairs.first() else { return Ok(Known::new()) };
    let repo = Git::repository(&first.repo)?;
    let commits = pairs.iter().flatten().map(|(_, work)| &work.commit);
    let mut here = std::collections::BTreeSet::from_iter(commits);
    here.retain(|commit| repo.commit(commit).is_some());
    let pairs = Vec::from_iter(
        pairs.iter().filter(|pair| pair.iter().all(|(_, work)| here.contains(&work.commit))),
    );
    let Some([(_, first), _]) = pairs.first() else { return Ok(Known::new()) };
    let commits = Vec::from_iter(pairs.iter().map(|pair| pair.map(|(_, work)| &*work.commit)));
    Ok(pairs.iter().map(|pair| name(pair)).zip(repo.collisions(&commits, &first.start)?).collect())
}

/// One phrase for each set of files, with all the tasks that conflict there.
pub fn in_words(collisions: &[Collision]) -> Option<String> {
    let mut by_files = BTreeMap::<_, Vec<_>>::new();
    for Collision { task, files } in collisions {
        by_files.entry(files).or_default().push(*task);
    }
    let phrase = |(files, mut tasks): (&Vec<String>, Vec<TaskId>)| {
        tasks.sort();
        let noun = if tasks.len() == 1 { "task" } else { "tasks" };
        format!(
            "with {noun} {} in {}",
            text::listed(&tasks, 20),
            super::words::one_line(&text::listed(files, 3))
        )
    };
    let phrases = Vec::from_iter(by_files.into_iter().map(phrase));
    (!phrases.is_empty()).then(|| format!("conflicts {}", phrases.join("; ")))
}
