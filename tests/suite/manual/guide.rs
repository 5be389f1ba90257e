//! The newcomer's guide, typed into one terminal from top to bottom.

use super::*;

#[test]
fn its_commands_print_what_it_shows_and_land_the_change() {
    let [repository] = blocks("docs/guide.md", "A repository, and a practice agent");
    let [board] = blocks("docs/guide.md", "A board");
    let [night] = blocks("docs/guide.md", "The night");
    let [failure, cure] = blocks("docs/guide.md", "The failure, and its cure");
    let [morning] = blocks("docs/guide.md", "The morning");
    let w = World::empty_local();
    type_in(&w, &[repository, board].concat(), &[night, failure, cure, morning].concat());
    let main = "cd home/kb-guide/shop; git show main:greeting main:farewell; git status --short";
    assert_eq!(w.sh(main), "Hello, world\nGoodbye\n");
}
