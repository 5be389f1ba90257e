//! Programs that run another, and where in their arguments that one starts.

use crate::shell::Call;

/// Each with the letters of its options that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo", "CDghpRrTtUu", 0),
    ("doas", "Cu", 0),
    ("env", "aCu", 0),
    ("command", "", 0),
    ("builtin", "", 0),
    ("exec", "a", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("nice", "n", 0),
    ("ionice", "cn", 0),
    ("time", "fo", 0),
    ("timeout", "ks", 1),
    ("stdbuf", "eio", 0),
    ("xargs", "adEILnPs", 0),
    ("parallel", "aCdEIjLNnPSs", 0),
    ("flock", "Ew", 1),
    ("chroot", "", 1),
    ("busybox", "", 0),
    ("watch", "nq", 0),
    ("ssh", "BbcDEeFIiJLlmOoPpQRSWw", 1),
];

/// The places in its words at which the command that it runs may start. A long
/// option may or may not take the next word, so there can be more than one.
pub fn command_starts(call: &Call) -> Vec<usize> {
    if call.program() == "find" {
        let is_exec =
            |at: &usize| ["-exec", "-execdir", "-ok", "-okdir"].contains(&&*call.words[at - 1]);
        return (1..call.words.len()).filter(is_exec).collect();
    }
    let wrapper = WRAPPERS.iter().find(|(name, ..)| *name == call.program());
    let Some(&(_, with_value, operands)) = wrapper.filter(|_| !is_lookup(call)) else {
        return Vec::new();
    };

    let mut starts = Vec::new();
    // The next word to read, and how many operands are still to come.
    let mut ways = vec![(1, operands)];
    let mut seen = std::collections::HashSet::new();
    while let Some((at, operands)) = ways.pop() {
        let Some(word) = call.words.get(at).filter(|_| seen.insert((at, operands))) else {
            continue;
        };
        if word.starts_with("--") {
            ways.push((at + 1, operands));
            ways.extend((word != "--" && !word.contains('=')).then_some((at + 2, operands)));
        } else if let Some(letters) = word.strip_prefix('-') {
            let takes_next = letters
                .find(|letter| with_value.contains(letter))
                .is_some_and(|place| place + 1 == letters.len());
            ways.push((at + 1 + usize::from(takes_next), operands));
        } else if operands > 0 {
            ways.push((at + 1, operands - 1));
        } else if is_assignment(word) {
            ways.push((at + 1, operands));
        } else {
            starts.push(at);
        }
    }
    starts
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

fn is_lookup(call: &Call) -> bool {
    call.program() == "command"
        && call.args().first().is_some_and(|flag| flag == "-v" || flag == "-V")
}
