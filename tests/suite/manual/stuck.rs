//! Why is nothing happening?

use super::*;

#[test]
fn the_doctor_names_a_misspelt_profile() {
    let [console] = blocks("docs/stuck.md", "Why is nothing happening?");
    let w = World::new("");
    w.sh("kb add t --assignee codr");
    type_in(&w, "kb() { ! command kb \"$@\"; }\n", &console);
}
