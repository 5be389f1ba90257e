//! An agent that plays back what a real one printed, from `tests/streams`.

use super::{Value, World};

pub struct Play {
    pub stdout: String,
    pub stderr: String,
    /// What Hermes adds to its own log.
    pub journal: String,
    /// The shell command with which it ends.
    pub end: String,
}

pub fn recorded(name: &str) -> Play {
    let path = format!("{}/tests/streams/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let stream: Value = serde_json::from_slice(&std::fs::read(&path).expect(&path)).unwrap();
    let text =
        |log: &str| stream[log].as_array().into_iter().flatten().flat_map(Value::as_str).collect();
    let end = stream["exit"].as_i64().map_or("kill -9 $$".into(), |code| format!("exit {code}"));
    Play { stdout: text("stdout"), stderr: text("stderr"), journal: text("journal"), end }
}

impl Play {
    pub fn then(self, end: &str) -> Self {
        Self { end: end.into(), ..self }
    }
}

impl World {
    /// With a profile `p` for `agent`, and one task for it. The player needs the test's files, so it has no sandbox.
    pub fn with_agent(agent: &str, keys: &str) -> Self {
        let world = Self::new(&format!(
            "sandbox = false\n[profile.p]\nagent = '{agent}'\nprogram = 'replay'\n{keys}"
        ));
        world.add_for_profile();
        world
    }

    /// Sets what the run with this id prints.
    pub fn cue(&self, run: i64, play: Play) {
        let Play { stdout, stderr, journal, end } = play;
        for (name, text) in
            [("stdout", stdout), ("stderr", stderr), ("journal", journal), ("end", end)]
        {
            self.write(&format!("plays/{run}/{name}"), text);
        }
    }

    /// Plays one attempt at task 1 to its end.
    #[track_caller]
    pub fn play(&self, run: i64, play: Play) -> Value {
        self.cue(run, play);
        self.launch(1);
        self.await_end(1)
    }
}
