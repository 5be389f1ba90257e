//! Many hosts. The test's own server takes the place of the one that the page names.

use super::*;
use std::io::{Read, Write};
use std::net::TcpListener;

/// The config, and the command that moves a board.
fn examples() -> (String, String) {
    let [config, pipe] = blocks("docs/postgres.md", "Many hosts");
    (config, pipe)
}

#[test]
fn the_database_line_leads_to_its_server_and_insists_on_tls() {
    let (config, server) = (examples().0, TcpListener::bind("127.0.0.1:0").unwrap());
    assert_has(&*config, "@db.example.com/");
    let w = World::empty_local();
    let address = server.local_addr().unwrap().to_string();
    w.write("board/config.toml", config.replace("db.example.com", &address));
    // It answers each request for TLS with a no.
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            _ = client.read_exact(&mut [0; 8]).and_then(|()| client.write_all(b"N"));
        }
    });
    w.attempt("kb init").fails(2, "TLS");
    assert!(!w.path("board/board.db").exists());
}

#[test]
fn a_board_is_piped_to_the_server_with_its_history() {
    let pipe = examples().1;
    assert_has(&*pipe, "=postgres://… ");
    let Some(url) = World::empty().url.clone() else {
        return left_out_for_want_of("PostgreSQL, which tests/postgres/run starts");
    };
    let w = World::local("");
    w.sh("kb add -- echo moved; kb add waits; kb run --until-idle");
    w.sh(&pipe.replace("postgres://…", &format!("'{url}'")));
    let moved = w.lines(&format!("KB_DATABASE='{url}' kb list --board shared"));
    assert_eq!(column(&moved, "result"), json!(["moved", null]));
    assert_eq!(w.sh("find home -name board.db"), "");
}
