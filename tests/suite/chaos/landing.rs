//! The same storm over tasks that land, on a branch that is checked out. Git is a victim too.

use super::*;

#[test]
fn each_task_lands_once_under_random_kills_and_stops() {
    let (seed, faults) = (setting("KB_SEED", 1), setting("KB_CHAOS_FAULTS", 120));
    println!(
        "to repeat: KB_SEED={seed} KB_CHAOS_FAULTS={faults} cargo test --test suite chaos::landing"
    );
    let w = World::new("");
    w.make_repo();
    w.configure(&format!(
        "max_running = 3\nttl = '2s'\npickup = '2s'\nkill_grace = '100ms'\nfailure_limit = 1000
[profile.p]\ncommand = ['land-worker']\nland = 'main'\nland_verify = ['land-check']\nland_batch = 3
stack = true\nworkspace = 'clone:{}'",
        w.path("repo").display()
    ));
    w.write("repo/file", "the user's edit");
    let victims =
        [VICTIMS[0], VICTIMS[2], ("check", &["land-check", "land-worker"]), ("git", &["git"])];
    let (counts, added) = storm(&w, seed, faults, &victims, plain_task);

    // A success whose branch could not be set waits for a person.
    wait_until("every task to land", || {
        w.sh("kb run --until-idle; kb list --status review | kb accept -");
        w.lines("kb list --status todo,ready,running,review,landing").is_empty()
    });
    let tasks = w.lines("kb list");
    assert!(
        tasks.len() >= added && tasks.iter().all(|task| task["status"] == "done"),
        "{}",
        w.sh("kb status --format text")
    );
    let log = w.git("log --reverse '--format=%(trailers:key=Kb-Task,valueonly)' main");
    let landed: Vec<i64> = log.split_whitespace().map(|id| id.parse().unwrap()).collect();
    assert_eq!(landed.len(), tasks.len(), "{landed:?}");
    for task in &tasks {
        let place = |id: &Value| landed.iter().position(|landed| id == landed).expect("a landing");
        assert!(
            task["parents"]
                .as_array()
                .unwrap()
                .iter()
                .all(|parent| place(parent) < place(&task["id"]))
        );
        assert_eq!(w.read(&format!("repo/task-{}", task["id"])), format!("{}\n", task["id"]));
    }
    assert_eq!(
        (w.git("status --short"), w.read("repo/file")),
        (" M file".into(), "the user's edit".into())
    );
    assert_eq!(w.events("sent_back"), [] as [Value; 0]);
    w.git("fsck --no-dangling");
    println!("{:#}", json!({"seed": seed, "faults": counts, "tasks": tasks.len()}));
}
