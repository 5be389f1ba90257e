//! `.kb.toml`.

use super::*;

const OPTED_OUT: &str = "sandbox = false";

fn check(w: &World) -> Value {
    w.lines("kb profile p")[0]["verify"].clone()
}

#[test]
fn it_is_read_from_the_targets_tip_between_the_repos_table_and_the_profile() {
    let w = project("", "verify = ['profile']\nprotect = ['a']", "");
    assert_eq!(check(&w), json!(["profile"]));
    w.commit(".kb.toml", "verify = ['file']\nprotect = ['b']");
    assert_eq!(
        (check(&w), w.lines("kb profile p")[0]["protect"].take()),
        (json!(["file"]), json!(["a", "b"]))
    );
    w.git("switch -qc side");
    w.commit(".kb.toml", "verify = ['side']");
    w.write("repo/.kb.toml", "verify = ['uncommitted']");
    assert_eq!(check(&w), json!(["file"]));
    w.configure_project("verify = ['table']", "", "");
    assert_eq!(check(&w), json!(["table"]));
}

#[test]
fn it_means_the_same_however_it_is_saved() {
    let w = project("", "", "");
    let text = "# Café\nverify = ['make', 'tëst']\n";
    let wide = text.encode_utf16().flat_map(u16::to_le_bytes);
    for bytes in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        [0xff, 0xfe].into_iter().chain(wide).collect(),
    ] {
        w.commit(".kb.toml", bytes);
        assert_eq!(check(&w), json!(["make", "tëst"]));
    }
}

#[test]
fn a_worker_cannot_change_its_own_check() {
    let w = project("", OPTED_OUT, "echo 'verify = [\"true\"]' >.kb.toml; echo broken >file");
    w.commit(".kb.toml", "verify = ['grep', 'one', 'file']");
    w.add_for_profile();
    w.night();
    assert_eq!(
        (w.outcomes(1), w.git("show main:file")),
        (vec!["verify_failed".into()], "one".into())
    );
}

#[test]
fn one_that_reaches_too_far_holds_its_repository_alone() {
    let w = project("", OPTED_OUT, "touch new");
    w.sh("ln -s ../home repo/link; ln -s . repo/self");
    w.add_for_profile();
    for (text, cause) in [
        ("sandbox = false", "line 1: `sandbox`: only your own config.toml"),
        ("network = 'host'", "only your own config.toml"),
        ("review = false", "only your own config.toml"),
        ("copy = ['../home']", "not the plain path"),
        ("copy = ['link/.gitconfig']", "leads out of the repository"),
        ("copy = ['self']", "leads out of the repository"),
        ("\nverfy = ['x']", "line 2: unknown key `verfy`"),
    ] {
        w.commit(".kb.toml", text);
        let other = w.add(json!({"title": "t", "assignee": "p", "workspace": "scratch"}));
        w.night();
        assert_eq!((w.outcomes(1).len(), w.status(other)), (0, "done".into()), "{text}");
        let needs = w.lines("kb status")[0]["needs_you"].take();
        assert_eq!(needs.as_array().unwrap().len(), 1);
        assert_has(needs[0]["title"].clone(), cause);
    }
    w.commit(".kb.toml", "");
    w.night();
    w.assert_done(1);
}

#[test]
fn its_commands_run_unconfined_only_if_the_user_has_opted_out() {
    if !can_sandbox() {
        return;
    }
    for (keys, expected) in [("", "worker\n"), (OPTED_OUT, "check\nsetup\nworker\n")] {
        let w = project("", keys, "touch new $W/out/worker");
        w.sh("mkdir out");
        let escape = |name: &str| {
            json!([
                "sh",
                "-c",
                format!("git log -1 && {{ touch {}/{name}; true; }}", w.path("out").display())
            ])
        };
        w.commit(".kb.toml", format!("setup = {}\nverify = {}", escape("setup"), escape("check")));
        w.add_for_profile();
        w.night();
        w.assert_done(1);
        assert_eq!(w.sh("ls out"), expected);
    }
}

#[test]
fn a_program_that_it_names_is_not_let_into_the_sandbox() {
    if !can_sandbox() {
        return;
    }
    let w = project("", "sandbox = true", "touch new");
    w.write("home/private/bin/tool", "#!/bin/sh\n");
    w.sh("chmod +x home/private/bin/tool");
    let verify = format!("verify = {}", json!([w.path("home/private/bin/tool")]));
    w.commit(".kb.toml", &verify);
    w.add_for_profile();
    w.night();
    assert_eq!(w.outcomes(1), ["reclaimed:cannot_check"]);
    w.configure_project(&verify, "sandbox = true", "touch new");
    w.night();
    w.assert_done(1);
}

#[test]
fn the_doctor_tells_of_a_key_that_is_hidden_and_of_a_target_that_is_gone() {
    let w = project("verify = ['true']", "", "");
    w.commit(".kb.toml", "verify = ['false']");
    assert_has(w.sh("kb doctor"), "overrides the `verify` of the project's .kb.toml");
    w.git("branch -m trunk");
    assert_has(w.attempt("kb doctor").out, "lands on main, and there is no such branch");
    w.attempt("kb init --repo repo").fails(2, "correct `land`");
}
