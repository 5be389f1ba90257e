//! The JSON Schemas, against what the tools really read and print.

use crate::harness::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/schemas");

fn check(folder: &str, name: &str, record: &Value) -> Result<(), String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    let schema = compiler.compile(&format!("{folder}/{name}.json"), &mut schemas).unwrap();
    schemas.validate(record, schema).map_err(|why| format!("{why:#}"))
}

/// The schemas leave room for later fields, so this is what shows that they name all of today's.
fn fields(name: &str) -> Vec<String> {
    let schema: Value =
        serde_json::from_slice(&std::fs::read(format!("{FOLDER}/{name}.json")).unwrap()).unwrap();
    schema["properties"].as_object().unwrap().keys().cloned().collect()
}

/// What the tools read and print, under the name of its schema.
fn samples() -> Vec<(&'static str, Vec<Value>)> {
    let w = crate::views::night();
    w.configure("[profile.p]\ncommand = ['false']\n[notify.n]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >>$W/heard']");
    w.write(
        "task",
        r#"{"title": "t", "parents": [1], "command": ["true"], "max_runtime": "1h", "body": null}"#,
    );
    w.write(
        "call",
        r#"{"profile": "p", "timeout": 60, "tasks": [{"goal": "g", "toolsets": ["file"]}]}"#,
    );
    let uses = [
        ("new-task", "cat task"),
        ("task", "kb add --file task; kb list"),
        ("comment", "kb comment 1 hello"),
        ("attachment", "kb attach 1 task"),
        ("delegate-call", "cat call"),
        ("delegate-results", "kb-delegate - <call"),
        (
            "tick",
            "kb add -- absent >&2; kb add nobodys >&2; kb-claim --explain; tick; kb-claim --manual 9",
        ),
        (
            "inbox",
            r#"kb add mine --key mine >&2; kb comment mine hello >&2; kb inbox --lease $(kb-claim --manual mine | sed 's/.*"lease":"\([^"]*\).*/\1/')"#,
        ),
        ("schedule", "kb add --every @daily --key daily -- true; kb schedules"),
        ("show", "kb list | kb show -"),
        ("run", r#"kb export | sed -n 's/^{"run":\(.*\)}$/\1/p'"#),
        ("salvage", "kb-salvage 1 --run 1; kb-salvage 5"),
        ("event", "kb events"),
        ("delivery", "kb-notify; kb pause >&2; kb-notify"),
        ("notification", "cat heard"),
        ("status", "kb status"),
        ("report", "kb report"),
        ("doctor", "kb doctor || true"),
        ("host", "kb drain; kb hosts"),
        ("export", "kb export"),
    ];
    let samples = uses.into_iter().map(|(name, script)| (name, w.lines(script)));
    samples.chain([("forge", lines_of_a_pass())]).collect()
}

fn lines_of_a_pass() -> Vec<Value> {
    let (forge, w) = (Service::forge_with_an_issue(), World::with_clone("", ""));
    let keys = "path = '~/shop'\nlabel = 'kb'\nassignee = 'p'\nforge_token = { env = 'TOKEN' }";
    w.configure(&format!("[profile.p]\ncommand = ['true']\n[repo.shop]\n{keys}"));
    let remote = forge.url.replace("hook", "acme/shop");
    w.lines(&format!(
        "git -C repo remote add origin {remote}; mv repo ~/shop; TOKEN=dummy-token kb-forge"
    ))
}

#[test]
fn every_schema_fits_real_output_and_names_each_of_its_fields() {
    let samples = samples();
    assert_eq!(samples.len(), std::fs::read_dir(FOLDER).unwrap().count());
    for (name, records) in samples {
        let known = fields(name);
        assert!(!records.is_empty(), "{name}");
        for record in records {
            assert_eq!(check(FOLDER, name, &record), Ok(()), "{record}");
            assert_eq!(
                record.as_object().unwrap().keys().find(|field| !known.contains(field)),
                None,
                "{name}"
            );
        }
    }
    assert!(
        check(FOLDER, "new-task", &json!({"titel": "t"})).is_err()
            && check(FOLDER, "task", &json!({"id": 1})).is_err()
    );
    for workspace in ["scratch", "dir:.", "worktree:.", "clone:."] {
        assert_eq!(check(FOLDER, "new-task", &json!({"workspace": workspace})), Ok(()));
    }
}
