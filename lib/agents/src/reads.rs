//! Which files a tool call shows to the model. Some of the words found may name
//! no file, so the caller keeps those that do.

use serde_json::Value;

/// An agent knows a file that it wrote as well as one that it read.
const FILE_TOOLS: &[&str] =
    &["read", "read_file", "edit", "replace", "write", "write_file", "add", "update"];
const VIEWERS: &[&str] = &["cat", "head", "tail", "sed", "nl", "awk", "less", "more", "grep", "rg"];

pub fn of_call(tool: &str, input: &Value) -> Vec<String> {
    if let Some(script) = input["command"].as_str().or(input.as_str()) {
        return of_script(script);
    }
    let path = ["file_path", "filePath", "path"].iter().find_map(|field| input[field].as_str());
    match path {
        Some(path) if FILE_TOOLS.contains(&&*tool.to_lowercase()) => vec![path.into()],
        _ => Vec::new(),
    }
}

fn of_script(script: &str) -> Vec<String> {
    let words = shlex::split(script).unwrap_or_default();
    if let [shell, flag, script] = &words[..]
        && shell.ends_with("sh")
        && flag.ends_with('c')
    {
        return of_script(script);
    }
    let words = words.iter().map(|word| word.trim_end_matches(';'));
    words.skip_while(|word| !VIEWERS.contains(word)).skip(1).map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn reads_are_found_in_file_tools_and_in_shell_commands() {
        assert_eq!(of_call("Read", &json!({"file_path": "/a"})), ["/a"]);
        assert_eq!(
            of_call("shell", &json!("/bin/bash -c \"sed -n 1p 'a b';\"")),
            ["-n", "1p", "a b"]
        );
        assert!(of_call("Bash", &json!({"command": "git add a"})).is_empty());
        assert!(of_call("attach", &json!({"path": "a"})).is_empty());
    }
}
