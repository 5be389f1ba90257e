//! Telling a repair that has decided nothing from one that has.
//!
//! A repair is mechanical if it equals kb's own merge outside the conflicts, and inside each
//! has the lines of both sides, each side's in order, and nothing else. It must also bring back
//! no line that one side has removed, since no review has shown that line as new.

use crate::tree::bare;
use crate::{Change, Conflict, Git};
use anyhow::Result;
use std::collections::BTreeSet;

type Line<'a> = &'a [u8];

impl Git {
    /// Whether `repaired` is `accepted`, carried to its base with nothing decided.
    pub fn is_mechanical_repair(&self, accepted: &Change, repaired: &Change) -> Result<bool> {
        let merge = self.apply(accepted, &repaired.base)?;
        if merge.conflicts.iter().any(|conflict| conflict.kind != "contents") {
            return Ok(false);
        }
        let differences = self.differences(&merge.tree, &repaired.commit)?;
        let changed = BTreeSet::from_iter(differences.keys().map(|path| path.to_str()));
        let conflicting = Conflict::paths_of(&merge.conflicts);
        if changed != conflicting.iter().map(|path| Some(path.as_str())).collect() {
            return Ok(false);
        }
        for difference in differences.values() {
            let (Some(old), Some(new)) = (&difference.old, &difference.new) else {
                return Ok(false);
            };
            if old.mode != new.mode || !keeps_both_sides(&self.blob(&old.id)?, &self.blob(&new.id)?)
            {
                return Ok(false);
            }
        }
        Ok(!self.repair_brings_back_a_line(&merge, &repaired.commit)?)
    }
}

/// `marked` is the file with its conflicts' markers.
pub fn keeps_both_sides(marked: &[u8], repaired: &[u8]) -> bool {
    let mut marked = marked.split_inclusive(|&byte| byte == b'\n');
    let mut repaired = repaired.split_inclusive(|&byte| byte == b'\n');
    while let Some(line) = marked.next() {
        if !is_marker(line, b'<', " kb-ours") {
            if repaired.next() != Some(line) {
                return false;
            }
            continue;
        }
        let both =
            Vec::from_iter(marked.by_ref().take_while(|line| !is_marker(line, b'>', " kb-theirs")));
        let width = line.iter().take_while(|&&byte| byte == b'<').count();
        let sides = Vec::from_iter(both.split(|line| bare(line) == vec![b'='; width]));
        // A side with no lines has deleted some, and to keep the other's undoes that.
        let [ours @ [_, ..], theirs @ [_, ..]] = sides[..] else { return false };
        let kept = Vec::from_iter(repaired.by_ref().take(ours.len() + theirs.len()));
        if !is_interleaving(&kept, ours, theirs) {
            return false;
        }
    }
    repaired.next().is_none()
}

/// A marker may end with the name that the file had on that side.
fn is_marker(line: Line, sign: u8, label: &str) -> bool {
    let width = line.iter().take_while(|&&byte| byte == sign).count();
    let rest = bare(line)[width..].strip_prefix(label.as_bytes());
    width > 0 && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b":"))
}

/// Lines are compared without their ends, since git adds one to a file's last line before a marker.
fn is_interleaving(kept: &[Line], ours: &[Line], theirs: &[Line]) -> bool {
    /// Sides with so many equal lines are left to a person.
    const MOST_WAYS: usize = 100;
    // Each way of reading the lines so far is how many of them were ours.
    let mut ways = BTreeSet::from([0]);
    for (at, line) in kept.iter().enumerate() {
        let is_next = |side: &[Line], taken| {
            side.get(taken).is_some_and(|own: &Line| bare(own) == bare(line))
        };
        let as_ours = ways.iter().filter(|&&taken| is_next(ours, taken)).map(|taken| taken + 1);
        let as_theirs = ways.iter().copied().filter(|&taken| is_next(theirs, at - taken));
        ways = as_ours.chain(as_theirs).take(MOST_WAYS).collect();
    }
    kept.len() == ours.len() + theirs.len() && !ways.is_empty()
}

#[test]
fn only_both_sides_in_order_and_nothing_else_is_mechanical() {
    let marked = "top\n<<<<<<< kb-ours\na\nb\n=======\nx\n>>>>>>> kb-theirs\nend\n";
    for (repaired, is_mechanical) in [
        ("top a b x end", true),
        ("top x a b end", true),
        ("top a x b end", true),
        ("top b a x end", false),
        ("top a b end", false),
        ("top a b x x end", false),
        ("top a b y end", false),
        ("TOP a b x end", false),
        ("top a b x", false),
        ("top a b x end more", false),
    ] {
        let text = repaired.replace(' ', "\n") + "\n";
        assert_eq!(
            keeps_both_sides(marked.as_bytes(), text.as_bytes()),
            is_mechanical,
            "{repaired}"
        );
    }
    assert!(keeps_both_sides(
        b"<<<<<<< kb-ours\r\na\r\n=======\r\nx\r\n>>>>>>> kb-theirs\r\n",
        b"a\r\nx"
    ));
    assert!(!keeps_both_sides(b"<<<<<<< kb-ours\n=======\nx\n>>>>>>> kb-theirs\n", b"x\n"));
}
