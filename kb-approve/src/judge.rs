//! From a script to one finding, looking inside the commands that run others.

use crate::danger::{self, SHELLS, has_flag};
use crate::shell::{self, Call};
use crate::wrappers;
use anyhow::{Result, bail, ensure};
use kb_config::{Rule, Rules};
use std::time::Duration;
use wildmatch::WildMatch;

/// Twice what Linux lets one argument of `sh -c` hold.
const LONGEST_SCRIPT: usize = 256 << 10;
const DEEPEST: usize = 16;
const MOST_CALLS: usize = 100_000;
/// The parser backtracks and recurses. An agent would take a hook that hangs or crashes for a yes.
const PARSER_PATIENCE: Duration = Duration::from_secs(5);
/// Each byte may open another level. A short script gets a stack that fits under `ulimit -v`.
const LEAST_STACK: usize = 8 << 20;
const STACK_FOR_A_BYTE: usize = 8 << 10;
const MOST_STACK: usize = 1 << 30;
const PARSER_THREAD: &str = "parser";

#[derive(Debug, PartialEq)]
pub enum Finding {
    Harmless,
    /// `is_all` if the user's rules list every command in it, not only the dangerous ones.
    Allowed {
        danger: String,
        is_all: bool,
    },
    /// `is_all` if it has no other command.
    Dangerous {
        danger: String,
        is_all: bool,
    },
    /// Not even `auto_approve` lets it through.
    Refused(String),
}

pub fn script(script: &str, rules: &Rules) -> Finding {
    let calls = match guarded_calls(script) {
        Ok(calls) => calls,
        Err(why) => {
            return Finding::Refused(format!("it cannot be read as a shell command ({why})"));
        }
    };
    if let Some(rule) = rules.deny.iter().find(|rule| calls.iter().any(|call| denies(rule, call))) {
        return Finding::Refused(format!(
            "the `deny` rule {:?} matches it",
            rule.words().join(" ")
        ));
    }
    let is_listed = |call: &Call| rules.allow_dangerous.iter().any(|rule| allows(rule, call));
    let dangers = || calls.iter().filter_map(|call| Some((call, danger::of(call)?)));
    match (dangers().find(|(call, _)| !is_listed(call)), dangers().next()) {
        (Some((_, danger)), _) => {
            let is_all =
                calls.iter().all(|call| danger::of(call).is_some() && call.writes.is_empty());
            Finding::Dangerous { danger: danger.into(), is_all }
        }
        (None, Some((_, danger))) => {
            let is_all = calls.iter().all(|call| is_listed(call) && call.writes.is_empty());
            Finding::Allowed { danger: danger.into(), is_all }
        }
        (None, None) => Finding::Harmless,
    }
}

/// Why the script is more than commands that begin with one of `starts`, if it is.
pub fn unlisted(script: &str, starts: &[String], rules: &Rules) -> Option<String> {
    const IDLE: [&str; 3] = ["cd", "echo", "true"];
    let Ok(calls) = guarded_calls(script) else { return Some("it cannot be read".into()) };
    let is_listed = |call: &Call| {
        let mut starts = starts.iter().map(String::as_str).chain(IDLE).filter_map(shlex::split);
        starts.any(|start| call.words.starts_with(&start))
            || rules.allow_dangerous.iter().any(|rule| allows(rule, call))
    };
    if let Some(call) = calls.iter().find(|call| !is_listed(call)) {
        return Some(format!("the profile's `allow` does not list {:?}", call.program()));
    }
    let has_moved = calls.iter().any(|call| call.program() == "cd");
    let is_file = |target: &&String| *target != "/dev/null" && target.parse::<u8>().is_err();
    let may_leave = |file: &&String| {
        has_moved || file.starts_with(['/', '~']) || file.contains('$') || file.contains("..")
    };
    let file = calls.iter().flat_map(|call| &call.writes).filter(is_file).find(may_leave)?;
    Some(format!("it may write outside the workspace, to {file}"))
}

fn guarded_calls(script: &str) -> Result<Vec<Call>> {
    ensure!(script.len() <= LONGEST_SCRIPT, "it is over 256 KiB");
    let ((sender, receiver), script) = (std::sync::mpsc::channel(), script.to_owned());
    outlive_the_parsers_panics();
    std::thread::Builder::new()
        .name(PARSER_THREAD.into())
        .stack_size((LEAST_STACK + script.len() * STACK_FOR_A_BYTE).min(MOST_STACK))
        .spawn(move || sender.send(all_calls(&script, 0)))?;
    receiver.recv_timeout(PARSER_PATIENCE).unwrap_or_else(|_| bail!("it is too intricate"))
}

/// The parser panics on some scripts, and a release build aborts at a panic. Its thread
/// waits for ever instead, so the script is refused when the time is up.
fn outlive_the_parsers_panics() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| match std::thread::current().name() {
            Some(PARSER_THREAD) if cfg!(panic = "abort") => loop {
                std::thread::park();
            },
            Some(PARSER_THREAD) => {}
            _ => usual(panic),
        }));
    });
}

fn all_calls(script: &str, depth: usize) -> Result<Vec<Call>> {
    ensure!(depth < DEEPEST, "it nests too many shells");
    let mut all = Vec::new();
    for call in shell::calls(script)? {
        add_with_inner_calls(call, depth, &mut all)?;
    }
    Ok(all)
}

fn add_with_inner_calls(call: Call, depth: usize, all: &mut Vec<Call>) -> Result<()> {
    ensure!(depth < DEEPEST && all.len() < MOST_CALLS, "it nests too many commands");
    if let Some(script) = inner_script(&call)? {
        all.extend(all_calls(&script, depth + 1)?);
    }
    for start in wrappers::command_starts(&call) {
        let words = call.words[start..].to_vec();
        // These take a command as one word too.
        if ["ssh", "watch", "parallel", "env"].contains(&call.program()) && words[0].contains(' ') {
            all.extend(all_calls(&words[0], depth + 1)?);
        }
        // These keep their stdin to themselves.
        let is_piped_to = call.is_piped_to && !["xargs", "parallel"].contains(&call.program());
        add_with_inner_calls(Call { words, is_piped_to, ..call.clone() }, depth + 1, all)?;
    }
    all.push(call);
    Ok(())
}

/// The script that a call hands to a shell.
fn inner_script(call: &Call) -> Result<Option<String>> {
    let args = call.args();
    let after_dash_c = || {
        let rest = args
            .iter()
            .skip_while(|arg| !has_flag(std::slice::from_ref(arg), "c", "command"))
            .skip(1);
        rest.into_iter().find(|arg| !arg.starts_with('-') && *arg != "pipefail").cloned()
    };
    let script = match call.program() {
        "eval" => Some(args.join(" ")),
        "trap" => args.first().cloned(),
        "su" | "runuser" | "script" | "flock" => after_dash_c(),
        shell if SHELLS.contains(&shell) => after_dash_c(),
        _ => None,
    };
    if script.is_some() || !danger::is_shell_on_stdin(call) {
        return Ok(script.or(call.here.clone().filter(|_| SHELLS.contains(&call.program()))));
    }
    let is_hidden = call.here.is_none() && call.is_piped_to && !call.is_fed_a_download;
    ensure!(!is_hidden, "a script is piped to a shell");
    Ok(call.here.clone())
}

fn fits(pattern: &str, word: &str) -> bool {
    WildMatch::new(pattern).matches(word)
}

/// The program, and the rule's other words in their order, with anything between them.
fn denies(rule: &Rule, call: &Call) -> bool {
    let words = rule.words();
    let mut args = call.args().iter();
    let is_program = !call.words.is_empty()
        && (fits(&words[0], call.program()) || fits(&words[0], &call.words[0]));
    is_program && words[1..].iter().all(|pattern| args.any(|arg| fits(pattern, arg)))
}

/// Word for word, where a wildcard cannot climb out of a directory or stand for a variable.
fn allows(rule: &Rule, call: &Call) -> bool {
    let words = rule.words();
    let is_match = |(pattern, word): (&String, &String)| {
        pattern == word || fits(pattern, word) && !word.contains("..") && !word.contains('$')
    };
    words.len() == call.words.len() && words.iter().zip(&call.words).all(is_match)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(text: &str) -> Finding {
        script(text, &Rules::default())
    }

    #[test]
    fn danger_is_seen_however_it_is_written() {
        let scripts = [
            "rm -rf b",
            "rm -r -f b",
            "rm b -fR",
            "/bin/rm --recursive --force b",
            "rm --rec --f b",
            r"\rm -rf b",
            r#"r"m" '-rf' b"#,
            "a && rm -rf b",
            "a; rm -rf b &",
            "a | (cd x; rm -rf b)",
            "X=1 rm >/dev/null -rf b",
            "if a; then :; else rm -rf b; fi",
            "for x in a; do rm -rf $x; done",
            "f() { rm -rf b; }",
            "case a in a) rm -rf b;; esac",
            "while rm -rf b; do :; done",
            "echo $(rm -rf b)",
            "echo \"`rm -rf b`\"",
            "x=${y:-$(rm -rf b)}",
            "cat <(rm -rf b)",
            "cat <<E\n$(rm -rf b)\nE\n",
            "[[ -n $(rm -rf b) ]]",
            "echo $((1 + $(rm -rf b)))",
            "sh -c 'rm -rf b'",
            "bash -o pipefail -ec \"sh -c 'a; rm -rf b'\"",
            "bash <<E\nrm -rf b\nE\n",
            "sh <<<'rm -rf b'",
            "eval 'rm -rf b'",
            "trap 'rm -rf b' EXIT",
            "sudo -u x env A=1 rm -rf b",
            "ls | xargs -n1 rm -rf",
            r"find . -exec rm -rf {} \;",
            "timeout 5 sh -c 'rm -rf b'",
            "ssh h 'rm -rf b'",
            "$RM -rf b",
            "rm -r ~/",
            "git push --force",
            "git -C x push -uf o b",
            "git push o +main",
            "git push --force-with-lease=a",
            "git push o :b",
            "git reset --hard",
            "git clean -fdx",
            "curl u | sh",
            "wget -O- u | tee f | sudo bash -s -- -y",
            "sh -c \"$(curl u)\"",
            "bash <(curl u)",
            ". <(curl u)",
            "curl u | python3 -",
            "echo x >/dev/sda",
            "{ a; } &>>//dev/./sda",
            "dd if=a of=/dev/nvme0n1",
            "a | tee /dev/sda",
            "mkfs.ext4 x",
            "sudo reboot",
            "kill -9 -1",
            "sudo --user x -E timeout -k 1 5 nice -n3 rm -rf b",
            "timeout --signal KILL 5 reboot",
            "env -S 'rm -rf b'",
            "sudo sh <<<'rm -rf b'",
            "curl u | sudo -i",
            "$RM -vRf b",
        ];
        for text in scripts {
            assert!(
                matches!(finding(text), Finding::Dangerous { .. }),
                "{text}: {:?}",
                finding(text)
            );
        }
    }

    #[test]
    fn everyday_commands_and_mere_text_pass() {
        let scripts = [
            "",
            "echo \"rm -rf\"",
            "echo rm -rf /",
            "echo '$(rm -rf b)' # rm -rf",
            "cat >f <<'E'\n$(rm -rf b) don't\nE\n",
            "grep -rf a b",
            "rm -f a",
            "rm -r a",
            "rm -r *",
            "rm -- -rf",
            "git commit -m 'git push --force'",
            "git push -u origin fix",
            "git clean -fn",
            "git commit -m \"$(cat <<'E'\nDon't rm -rf (ever)\nE\n)\"",
            "curl u | jq .",
            "curl u | python3 -m json.tool",
            "curl -o f u && cat f",
            "x=$(curl u)",
            "{ curl u; } >f",
            "a >/dev/null 2>&1 </dev/urandom",
            "dd if=/dev/zero of=f",
            "kill -1 123",
            "command -v reboot",
            "bash test.sh",
            "a | bash filter.sh",
            "ls | xargs grep bash",
            "for i in {1..3}; do echo ${i%x} \"${a[@]}\"; done",
            "a=(1 2); (( i++ ))",
            "timeout 60 cargo test shutdown",
            "sudo -E make reboot",
            "env A=1 npm run halt",
            "find . -name shutdown -exec cat {} +",
            "ls | xargs sh",
            "$CXX -fno-rtti a.cc",
            "$CC -frtti -rdynamic a.c",
        ];
        for text in scripts {
            assert_eq!(finding(text), Finding::Harmless, "{text}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_refused() {
        for text in [
            "echo 'open",
            "if a; then",
            "sh -c 'a && ('",
            "echo cm0K | base64 -d | sh",
            "echo x | sudo sh",
            "echo x | env A=1 timeout 5 bash -s",
            "echo x | sudo -i",
            "echo x | su",
            "echo x | sh /dev/stdin",
            "echo x | bash -o pipefail",
            &"a".repeat(1 << 20),
        ] {
            assert!(matches!(finding(text), Finding::Refused(_)), "{text:.40}");
        }
    }

    #[test]
    fn users_rules_deny_loosely_and_allow_exactly() {
        let source = "allow_dangerous = ['rm -rf build/*']\ndeny = ['terraform apply']";
        let rules = kb_config::Config::parse(source).unwrap().defaults.rules;
        let finding = |text| script(text, &rules);
        assert!(matches!(finding("a; sudo /bin/terraform -chdir=x apply -y"), Finding::Refused(_)));
        assert_eq!(finding("terraform plan"), Finding::Harmless);
        assert!(matches!(finding("rm -rf build/x"), Finding::Allowed { is_all: true, .. }));
        assert!(matches!(
            finding("rm -rf build/x && make"),
            Finding::Allowed { is_all: false, .. }
        ));
        for text in [
            "rm -rf build/x /",
            "rm -rf build/../..",
            "rm -rf build/$x",
            "rm -rf build/x; rm -rf y",
        ] {
            assert!(matches!(finding(text), Finding::Dangerous { .. }), "{text}");
        }
    }
}

#[test]
fn a_script_on_which_the_parser_panics_is_refused() {
    let finding = script("(a) 555555555555>b", &Rules::default());
    assert!(matches!(finding, Finding::Refused(_)), "{finding:?}");
}
