//! No two modules of a crate import each other, however indirectly.
//!
//! A folder counts as one module to those outside it. Inside it, its files may
//! use its `mod.rs`, but not each other in a circle. A crate's `lib.rs` has no
//! such licence.

use crate::sources;
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};

/// A module's path below its crate.
type Module = Vec<String>;

struct File {
    /// The names of the items that it defines at its top level.
    defines: BTreeSet<String>,
    /// The paths that it imports or spells out, each from the crate's root. One may end in `*`.
    uses: Vec<Module>,
    words: BTreeSet<String>,
}

/// `a::{b, c::{d}}` as `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let innermost = Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap();
    let mut tree: String = tree.split_whitespace().collect();
    while tree.contains('{') {
        let spread = |found: &regex_lite::Captures| {
            let items = found[2].split(',').filter(|item| !item.is_empty());
            items.map(|item| format!("{}{item}", &found[1])).collect::<Vec<_>>().join(",")
        };
        tree = innermost.replace_all(&tree, spread).into();
    }
    tree.split(',').map(Into::into).collect()
}

fn read(module: &Module, code: &str) -> File {
    let all = |pattern: &str, code: &str| -> Vec<String> {
        Regex::new(pattern).unwrap().captures_iter(code).map(|found| found[1].into()).collect()
    };
    // What a module only passes on is no use of it.
    let code = Regex::new(r"pub(\(\w+\))? use [^;]*;").unwrap().replace_all(code, "");
    let mut paths: Vec<_> =
        all(r"\buse ([^;<]*);", &code).iter().flat_map(|tree| expand(tree)).collect();
    paths.extend(all(r"\b(\w+(::\w+)+)", &code));
    let children = all(r"\bmod (\w+);", &code);
    let from_root = |path: &String| {
        let mut whole = module.clone();
        for (at, part) in path.split("::").enumerate() {
            match part {
                "crate" => whole.clear(),
                "super" => _ = whole.pop(),
                "self" => {}
                _ if at == 0 && !children.iter().any(|child| child == part) => return None,
                _ => whole.push(part.into()),
            }
        }
        Some(whole)
    };
    let item = r"(?m)^(?:pub(?:\(\w+\))? )?(?:const|fn|static|type)\s+(\w+)";
    let kind = r"\b(?:struct|enum|trait) (\w+)";
    File {
        defines: [all(item, &code), all(kind, &code)].concat().into_iter().collect(),
        uses: paths.iter().filter_map(from_root).collect(),
        words: all(r"[^:\w]([A-Z]\w*)", &code).into_iter().collect(),
    }
}

/// The module that defines what `path` names. A name that a module passes on is defined below it.
fn home_of<'a>(files: &'a BTreeMap<Module, File>, path: &[String]) -> Option<&'a Module> {
    let (named, _) =
        (0..=path.len()).rev().find_map(|length| files.get_key_value(&path[..length]))?;
    let Some(item) = path.get(named.len()) else { return Some(named) };
    let homes = files
        .iter()
        .filter(|(module, file)| module.starts_with(named) && file.defines.contains(item));
    let nearest = homes.map(|(module, _)| module).min_by_key(|module| module.len());
    nearest.or((!named.is_empty()).then_some(named))
}

/// An edge for each use, between the two sibling modules that its ends are in.
fn edges(files: &BTreeMap<Module, File>) -> BTreeSet<(Module, Module)> {
    let mut edges = BTreeSet::new();
    for (from, file) in files {
        let mut paths = file.uses.clone();
        for glob in file.uses.iter().filter_map(|path| path.strip_suffix(&["*".to_owned()])) {
            let foreign = file.words.iter().filter(|word| !file.defines.contains(*word));
            let is_imported =
                |word: &&String| file.uses.iter().any(|path| path.last() == Some(word));
            let words = foreign.filter(|word| !is_imported(word));
            paths.extend(words.map(|word| [glob, std::slice::from_ref(word)].concat()));
        }
        for to in paths.iter().filter_map(|path| home_of(files, path)) {
            let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
            let is_within_a_folder = shared > 0 && (shared == from.len() || shared == to.len());
            if from != to && !is_within_a_folder {
                let sibling = |module: &Module| module[..module.len().min(shared + 1)].to_vec();
                edges.insert((sibling(from), sibling(to)));
            }
        }
    }
    edges
}

/// Drops each edge that leads to a dead end or comes from nowhere, until only circles are left.
fn circles(mut edges: BTreeSet<(Module, Module)>) -> Vec<String> {
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| {
            before.iter().any(|(start, _)| start == to) && before.iter().any(|(_, end)| end == from)
        });
        if edges == before {
            return edges
                .iter()
                .map(|(from, to)| format!("{} -> {}", from.join("/"), to.join("/")))
                .collect();
        }
    }
}

#[test]
fn no_crate_has_a_circle_of_imports() {
    let mut crates = BTreeMap::<String, BTreeMap<Module, File>>::new();
    for source in sources::all() {
        let (name, path) = source.path.trim_end_matches(".rs").split_once("/src/").unwrap();
        let module: Module =
            path.split('/').filter(|part| !["lib", "mod"].contains(part)).map(Into::into).collect();
        crates.entry(name.into()).or_default().insert(module.clone(), read(&module, &source.code));
    }
    let found = crates.iter().map(|(name, files)| (name, circles(edges(files))));
    let found: Vec<_> = found.filter(|(_, circles)| !circles.is_empty()).collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_circle_is_found_through_a_name_that_is_passed_on() {
    let sources = [
        ("", "mod a; mod b; pub use a::Apple;"),
        ("a", "use crate::b::{self, Bean}; pub struct Apple(Bean);"),
        ("b", "use crate::*; pub struct Bean(Box<Apple>);"),
    ];
    let files = sources.map(|(name, code)| {
        let module: Module = name.split_terminator('/').map(Into::into).collect();
        (module.clone(), read(&module, code))
    });
    assert_eq!(circles(edges(&files.into())), ["a -> b", "b -> a"]);
}
