//! The source files of the libraries and the tools.

use regex_lite::Regex;
use std::path::Path;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Source {
    /// From the top of the repository.
    pub path: String,
    /// With no comments, strings or tests.
    pub code: String,
}

pub fn all() -> Vec<Source> {
    let noise = Regex::new(r##"(?s)//[^\n]*|r#".*?"#|'\\?"'|"(\\.|[^"\\])*"|\n#\[(test\]|cfg\(test\)\]\nmod tests \{).*"##).unwrap();
    let mut paths = Vec::new();
    for top in std::fs::read_dir(ROOT).unwrap().flatten() {
        let name = top.file_name().into_string().unwrap();
        if name == "lib" || name == "kb" || name.starts_with("kb-") {
            collect(&top.path(), &mut paths);
        }
    }
    let read = |path: String| Source {
        code: noise.replace_all(&std::fs::read_to_string(&path).unwrap(), "").into(),
        path: path[ROOT.len() + 1..].into(),
    };
    paths.into_iter().map(read).collect()
}

fn collect(path: &Path, paths: &mut Vec<String>) {
    if path.is_dir() && !path.ends_with("tests") {
        for entry in path.read_dir().unwrap() {
            collect(&entry.unwrap().path(), paths);
        }
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        paths.push(path.to_str().unwrap().into());
    }
}
