//! A board on which work is delegated.

use super::{Value, World, json};

impl World {
    /// With a profile `p` whose worker runs its goal, or its task's body, as a script.
    pub fn with_scripts(top: &str, keys: &str) -> Self {
        let script = r#"sed -n '1,2d; /^## /q; p' "$KB_BRIEF" >"$W/script.$KB_RUN"; exec sh -e "$W/script.$KB_RUN""#;
        Self::new(&format!("{top}\n[profile.p]\ncommand = {}\n{keys}", json!(["sh", "-c", script])))
    }

    #[track_caller]
    pub fn add_parent(&self, script: &str) -> i64 {
        self.add(json!({"title": "parent", "assignee": "p", "body": script}))
    }

    /// The results of a call from a plain shell.
    #[track_caller]
    pub fn delegate(&self, call: Value) -> Vec<Value> {
        self.write("results", self.feed("kb-delegate - --profile p", call.to_string()).ok().out);
        self.results("results")
    }

    #[track_caller]
    pub fn results(&self, file: &str) -> Vec<Value> {
        let printed: Value = serde_json::from_str(&self.read(file)).expect(file);
        printed["results"].as_array().unwrap().clone()
    }
}
