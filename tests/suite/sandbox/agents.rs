//! A known agent's own state. `tests/agents` has the real programs.

use super::*;

fn with_claude(is_sandboxed: bool, script: &str) -> World {
    let w = world(false, "", "");
    w.write(
        "bin/claude",
        format!(
            "#!/bin/sh\ncd \"$KB_WORKSPACE\"; exec 3>&1 >&2\n{script}\ncat $W/shared/stream >&3"
        ),
    );
    w.write("shared/stream", recorded("claude-completed").stdout);
    for name in ["settings.json", ".credentials.json", "projects/other/talk.jsonl"] {
        w.write(&format!("home/.claude/{name}"), format!("users {name}\n"));
    }
    w.sh("chmod +x bin/claude");
    let keys = format!(
        "sandbox = {is_sandboxed}\nprogram = '$W/bin/claude'\nsandbox_read = ['$W/shared']\npass_env = ['W']\n\
        verify = ['sh', '-c', 'echo check: $ANTHROPIC_API_KEY $(ls -A ~/.claude)']"
    );
    w.configure(&format!(
        "[profile.p]\nagent = 'claude'\n{}",
        keys.replace("$W", w.path("").to_str().unwrap())
    ));
    w.add_for_profile();
    w.sh("ANTHROPIC_API_KEY=its-key OPENAI_API_KEY=another kb run --until-idle");
    w
}

#[test]
fn it_stays_logged_in_and_resumes_but_cannot_leave_a_hook_or_read_other_conversations() {
    needs_fuse!();
    let script = r#"echo "$@" $ANTHROPIC_API_KEY $OPENAI_API_KEY; cd ~/.claude; cat settings.json .credentials.json projects/*/*
        echo renewed >.credentials.json; echo planted >settings.json; echo planted >../.claude.json; mkdir -p hooks; echo planted >hooks/new
        [ $KB_ATTEMPT = 2 ] || { mkdir -p projects/own; echo earlier-turn >projects/own/talk.jsonl; exit 1; }"#;
    for is_sandboxed in [false, true] {
        let w = with_claude(is_sandboxed, script);
        let said = w.sh("cat board/runs/*/stderr.log");
        [
            if is_sandboxed { "kb-stand-in" } else { "its-key" },
            "users settings.json",
            "users .credentials.json",
            "earlier-turn",
        ]
        .iter()
        .for_each(|part| assert_has(&*said, part));
        assert_eq!(w.read("home/.claude/.credentials.json"), "renewed\n");
        assert_eq!(said.contains("--dangerously-skip-permissions"), is_sandboxed);
        assert_eq!([said.contains("another"), said.contains("users projects")], [!is_sandboxed; 2]);
        assert_eq!(
            w.sh("grep -rl planted home | wc -l || :"),
            if is_sandboxed { "0\n" } else { "3\n" }
        );
        assert_eq!(w.read("board/runs/2/verify.log").contains("check:\n"), is_sandboxed);
    }
}
