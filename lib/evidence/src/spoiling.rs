//! Ways to spoil one of the base's test files, which a working check must notice.

use crate::diff::{extension, file_name};
use crate::roles::{Reading, Role};
use anyhow::Result;
use kb_git::{Edit, Edits};

/// Each spoiled file has this in it.
pub const SPOILED: &str = "kb_spoiled";

/// So many files are offered, since a check need not run every test file.
const MOST_FILES: usize = 2;
const LONGEST: usize = 16 << 20;

/// A failing test: the extensions of its language, and what goes before the file and after it.
/// A check misses it if the code under test exits early or disarms assertions, or if the runner hides failures.
const FAILING_TESTS: [(&str, &str, &str); 7] = [
    (
        "py",
        "",
        "\n\nclass TestSpoiled(__import__(\"unittest\").TestCase):\n    \
         def test_kb_spoiled(self) -> None:\n        self.assertEqual(\"kb_spoiled\", \"\")\n",
    ),
    (
        "js mjs cjs jsx ts mts cts tsx",
        "",
        r#"
;(typeof test === "function" ? test : typeof it === "function" ? it : (_, run) => run())("kb_spoiled", () => {
  for (const name of ["equal", "strictEqual", "deepEqual", "deepStrictEqual"]) {
    try {
      return assert[name](0, 1);
    } catch {}
  }
  throw new Error("kb_spoiled");
});
"#,
    ),
    ("rs", "", "\n#[test]\nfn kb_spoiled() {\n    assert_eq!(\"kb_spoiled\", \"\");\n}\n"),
    ("go", "", "\nfunc Test_kb_spoiled(t *testing.T) {\n\tt.Fatal(\"kb_spoiled\")\n}\n"),
    ("rb", "", "\nraise \"kb_spoiled\"\n"),
    ("sh bash", "", "\necho kb_spoiled\nexit 1\n"),
    (
        "c cc cpp cxx",
        "#define main kb_main\n",
        r#"
#undef main
#include <stdio.h>
#ifndef assert
#include <assert.h>
#endif
int main(int count, char **words) {
    fputs("kb_spoiled\n", stderr);
    ((int (*)(int, char **))(void (*)(void))kb_main)(count, words);
    assert(0);
    return 0;
}
"#,
    ),
];

/// No language takes this at the start of a file, and a shell stops at it.
const NONSENSE: &str = "kb_spoiled ) ] }\n";

const OTHER_SOURCES: &str = "java kt scala cs php swift ex exs pl t lua bats";

/// One way to spoil one file.
pub struct Spoiled {
    pub file: String,
    /// For the work, and for the base.
    pub on_work: Edits,
    pub on_base: Edits,
}

impl Reading<'_> {
    /// The likeliest to tell come first. `failure` is what the check prints on the base, if it fails there.
    pub fn spoilings(&self, failure: &str) -> Result<Vec<Spoiled>> {
        let mut all = Vec::new();
        for name in self.files_to_spoil(failure)? {
            let old = &self.base[&name];
            let changed = self.diff.files.iter().find(|file| file.name == name);
            let new = changed.and_then(|file| file.new.as_ref()).unwrap_or(old);
            let blobs = self.repo.blobs([old, new])?;
            let ways = failing_test(&name).into_iter().chain([(NONSENSE, "")]);
            for (start, end) in ways {
                let spoil = |entry| {
                    let bytes =
                        [start.as_bytes(), &blobs.read(Some(entry), LONGEST)?, end.as_bytes()]
                            .concat();
                    anyhow::Ok(Edits::from([(
                        name.clone().into(),
                        Edit::Content { mode: entry.mode.clone(), bytes },
                    )]))
                };
                all.push(Spoiled {
                    file: name.clone(),
                    on_work: spoil(new)?,
                    on_base: spoil(old)?,
                });
            }
        }
        Ok(all)
    }

    /// A test that fails, or one of the changed code, comes first. A change would want to silence that.
    fn files_to_spoil(&self, failure: &str) -> Result<Vec<String>> {
        let mut names = Vec::from_iter(self.base.keys().filter(|name| self.is_test(name)).cloned());
        let mut with_own_tests = Vec::new();
        if self.base.keys().any(|name| name.ends_with(".rs")) {
            let search = ["grep", "-l", "-z", "-F", "#[test]", &self.change.base, "--", "*.rs"];
            let found = self.repo.paths(search).unwrap_or_default();
            with_own_tests.extend(
                found.iter().filter_map(|path| Some(path.to_str()?.split_once(':')?.1.to_owned())),
            );
        }
        names.extend(with_own_tests.iter().filter(|name| !self.is_test(name)).cloned());
        names.retain(|name| {
            let is_deleted =
                self.diff.files.iter().any(|file| file.name == *name && file.is_deleted());
            self.base.get(name).is_some_and(|entry| entry.is_file())
                && !is_deleted
                && !is_prose(name)
        });

        let changed = self.names(Role::Code);
        let stems =
            Vec::from_iter(changed.iter().filter_map(|name| file_name(name).split('.').next()));
        names.sort_by_cached_key(|name| {
            let own = file_name(name).to_lowercase();
            let is_source = failing_test(name).is_some() || has_extension(name, OTHER_SOURCES);
            let has_tests = with_own_tests.contains(name)
                || ((own.contains("test") || own.contains("spec")) && own != "conftest.py");
            let is_related =
                stems.iter().any(|stem| stem.len() > 1 && own.contains(&stem.to_lowercase()));
            [!is_source, !has_tests, !failure.contains(name.as_str()), !is_related]
        });
        names.truncate(MOST_FILES);
        Ok(names)
    }
}

fn has_extension(name: &str, extensions: &str) -> bool {
    extensions.split(' ').any(|one| one == extension(name))
}

fn failing_test(name: &str) -> Option<(&'static str, &'static str)> {
    let (_, start, end) =
        FAILING_TESTS.iter().find(|(extensions, ..)| has_extension(name, extensions))?;
    Some((start, end))
}

pub(crate) fn is_prose(name: &str) -> bool {
    has_extension(name, "md rst")
        || file_name(name).starts_with(['.'])
        || file_name(name).starts_with("README")
}
