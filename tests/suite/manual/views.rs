//! Seeing the board.

use super::*;

#[test]
fn the_collector_finds_a_whole_file_of_gauges() {
    let [export] = blocks("docs/views.md", "Prometheus");
    let w = World::new("");
    w.sh("kb add one; kb add two");
    w.sh(&export);
    let ready = Regex::new(r#"(?m)^kb_tasks\{board=".+",status="ready"\} 2$"#).unwrap();
    assert!(ready.is_match(&w.read("kb.prom")), "{}", w.read("kb.prom"));
    assert_eq!(w.sh("ls kb.prom*"), "kb.prom\n");
}

#[test]
fn the_status_shows_a_question_with_its_options() {
    let [console] = blocks("docs/views.md", "Seeing the board");
    let w = World::new("");
    w.sh("kb add 'Choose a database' -- kb block --reason 'Which database?' --option SQLite --option PostgreSQL
          kb add -- true; kb run --until-idle");
    type_in(&w, "", &console);
}
