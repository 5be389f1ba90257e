//! A workspace's submodules. Each is cloned from the repository's own copy of it,
//! and what a worker commits in one goes back there.

use crate::Git;
use crate::command::stdout;
use anyhow::Result;
use std::path::PathBuf;

pub struct Submodule {
    name: String,
    pub path: PathBuf,
}

impl Submodule {
    /// Those that the checkout's `.gitmodules` names.
    pub fn all(checkout: &Git) -> Vec<Self> {
        if !checkout.dir.join(".gitmodules").is_file() {
            return Vec::new();
        }
        let ask = ["config", "--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"];
        let listing = checkout.run(ask).unwrap_or_default();
        let read = |entry: &str| {
            let (key, path) = entry.split_once('\n')?;
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            // A worker may have written these.
            let stays_inside =
                |path: &str| path.split('/').all(|part| !["", ".", ".."].contains(&part));
            (stays_inside(name) && stays_inside(path))
                .then(|| Self { name: name.into(), path: path.into() })
        };
        listing.split_terminator('\0').filter_map(read).collect()
    }

    /// `None` if it is not checked out.
    pub fn open(&self, checkout: &Git) -> Option<Git> {
        let dir = checkout.dir.join(&self.path);
        let is_in_place =
            dir.canonicalize().is_ok_and(|real| real == dir) && dir.join(".git").exists();
        is_in_place.then(|| checkout.inner(&dir)).filter(|git| git.commit("HEAD").is_some())
    }

    /// The repository's own copy. A worker may have named any other repository in its checkout.
    pub fn source(&self, repo: &Git) -> Option<Git> {
        let is_its_own = || Self::all(repo).iter().any(|own| own.path == self.path);
        self.open(repo).filter(|_| is_its_own()).or_else(|| {
            let stored = repo.git_path(&format!("modules/{}", self.name)).ok()?;
            stored.join("HEAD").is_file().then(|| Git::at(&stored))
        })
    }

    /// The commit that `tree` has for it.
    pub fn commit_in(&self, git: &Git, tree: &str) -> Option<String> {
        git.object(&format!("{tree}:{}", self.path.display()))
    }
}

/// Checks out each that the repository has a copy of, at the commit that the index has for it.
pub fn check_out(repo: &Git, checkout: &Git) -> Result<()> {
    for submodule in Submodule::all(checkout) {
        let (Some(source), Some(_)) = (submodule.source(repo), submodule.commit_in(checkout, ""))
        else {
            continue;
        };
        // Its settings may hold a token, so a sandbox is shown only what it takes to fetch from it.
        let stored = source.common_dir()?;
        let checkout = &checkout.reading(
            ["HEAD", "refs", "packed-refs", "objects", "shallow"].map(|name| stored.join(name)),
        );
        let plain = checkout.searching().with(["protocol.file.allow=always"]);
        let run = |git: &Git, args: &[&str]| {
            let mut command = git.command(["--literal-pathspecs", "submodule", "--quiet"]);
            stdout(command.args(args).arg("--").arg(&submodule.path).output()?)
        };
        if let Some(own) = submodule.open(checkout) {
            let wanted = submodule.commit_in(checkout, "").unwrap_or_default();
            if own.commit(&wanted).is_none() {
                let fetch = own.with(["protocol.version=2", "protocol.file.allow=always"]);
                // If the copy lacks it too, the update fetches it from its remote.
                fetch.command(["fetch", "--quiet"]).arg(&stored).arg(wanted).output()?;
            }
        }
        run(&plain, &["init"])?;
        let url = format!("submodule.{}.url={}", submodule.name, stored.display());
        run(&plain.with([url]), &["update", "--checkout"])?;
        // From here on its `origin` is what it is for the user.
        run(&plain, &["sync"])?;
        if let Some(inner) = submodule.open(checkout) {
            check_out(&source, &inner)?;
        }
    }
    Ok(())
}

/// Puts each one's HEAD at the commit that `commit` has for it, and leaves its files alone.
pub fn follow(checkout: &Git, commit: &str) -> Result<()> {
    for submodule in Submodule::all(checkout) {
        if let (Some(inner), Some(wanted)) =
            (submodule.open(checkout), submodule.commit_in(checkout, commit))
            && inner.commit(&wanted).is_some()
        {
            inner.run(["reset", "--quiet", &wanted, "--"])?;
            follow(&inner, &wanted)?;
        }
    }
    Ok(())
}
