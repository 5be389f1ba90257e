//! Telling a new target in a makefile from a change to what the old ones do.

use crate::diff::Texts;
use crate::pattern;

pub const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

pub fn is_one(name: &str) -> bool {
    NAMES.contains(&name) || name.ends_with(".mk")
}

/// Whether all that is new is comments, a version number, and rules for targets that the old text never names.
pub fn only_gains_rules(Texts { old, new }: &Texts) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    let old = statements(old);
    let is_new_rule = |statement: &String| {
        let Some((target, rest)) = statement.split_once(':') else { return false };
        let is_named =
            old.iter().flat_map(|old| old.split(|c| !is_plain(c))).any(|word| word == target);
        target.chars().all(is_plain)
            && !target.starts_with('.')
            && !rest.starts_with([':', '='])
            && !is_named
    };
    statements(new).iter().filter(|statement| !is_new_rule(statement)).eq(&old)
}

/// Each rule with its recipe, and each other line.
fn statements(text: &str) -> Vec<String> {
    let mut statements = Vec::<String>::new();
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        match statements.last_mut() {
            Some(last) if line.starts_with('\t') || last.ends_with('\\') => {
                *last += &format!("\n{line}")
            }
            _ => statements.push(line.into()),
        }
    }
    let is_harmless = pattern(r"^\.PHONY:|^\w*VERSION\s*[:?]?=\s*[\w.+-]+$");
    statements.retain(|statement| !is_harmless.is_match(statement));
    statements
}

#[test]
fn only_a_rule_for_a_new_target_is_harmless() {
    let old = ".PHONY: test\ntest: a\n\t./a\n";
    for (added, expected) in [
        ("\n# The manual.\n.PHONY: docs\ndocs:\n\tdoxygen\n", true),
        ("test:\n\ttrue\n", false),
        ("a:\n\ttrue\n", false),
        (".IGNORE:\n", false),
        ("SHELL:=true\n", false),
        ("\texit 0\n", false),
    ] {
        let texts = Texts { old: old.into(), new: format!("{old}{added}") };
        assert_eq!(only_gains_rules(&texts), expected, "{added}");
    }
}
