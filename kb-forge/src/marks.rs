//! The marks by which kb knows its own text on a forge. Each is an HTML comment, which no page shows.
//!
//! The token may be a person's own, so the author of a text cannot tell.

use kb_board::text;

const OPENING: &str = "<!-- kb:";
const BODY_END: &str = "<!-- kb:end -->";

pub fn is_marked(text: &str) -> bool {
    text.starts_with(OPENING)
}

/// kb's comment on an issue. Its mark has a digest, since a forge may tidy the text's white space.
pub fn status(said: &str) -> String {
    format!("{OPENING}status {} -->\n{said}", text::digest(&said))
}

pub fn is_status(text: &str) -> bool {
    text.starts_with(&format!("{OPENING}status "))
}

/// `to` is the id of the remark.
pub fn reply(to: &str, said: &str) -> String {
    format!("{OPENING}reply {to} -->\n{said}")
}

pub fn have_same_mark(one: &str, other: &str) -> bool {
    one.lines().next() == other.lines().next()
}

/// kb's part of a pull request's body.
pub fn body(said: &str) -> String {
    format!("{OPENING}body {} -->\n{said}\n{BODY_END}", text::digest(&said))
}

/// `old`, with `new` in place of kb's part. `None` if that is the same, or a person has removed its marks.
pub fn with_new_body(old: &str, new: &str) -> Option<String> {
    let (before, rest) = old.split_at(old.find(&format!("{OPENING}body "))?);
    let (own, after) = rest.split_once(BODY_END)?;
    (!have_same_mark(own, new)).then(|| format!("{before}{new}{after}"))
}

/// Text that can neither forge a mark nor hide what follows it.
pub fn without_marks(text: &str) -> String {
    text.replace("<!--", "&lt;!--")
}

#[test]
fn a_new_body_keeps_what_a_person_has_written_around_it() {
    let edited = format!("Mine.\r\n{}\r\nMine too.", body("Old.").replace('\n', "\r\n"));
    assert_eq!(with_new_body(&edited, &body("Old.")), None);
    assert_eq!(
        with_new_body(&edited, &body("New.")),
        Some(format!("Mine.\r\n{}\r\nMine too.", body("New.")))
    );
    assert_eq!(with_new_body("All mine.", &body("New.")), None);
}
