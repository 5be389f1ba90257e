//! Fifty tasks with conflicts and semantic breaks, a person who pushes, and kills.

use super::*;
use std::time::{Duration, Instant};

/// It keeps both sides of a conflict, and follows a file that has been renamed.
const WORKER: &str = r#"
[ ! -e shared ] || sed -i '/^[<=>]\{7\}/d' shared
add() { grep -qsx "$2" "$1" || echo "$2" >>"$1"; }
add "task-$KB_TASK" "$KB_TASK"
case $KB_TASK in
    3 | 11 | 19 | 27 | 35 | 43) add shared "$KB_TASK" ;;
    5 | 6) [ ! -e "old-$KB_TASK" ] || mv "old-$KB_TASK" "new-$KB_TASK" ;;
    25 | 46) ls ./*-$((KB_TASK % 10)) | grep -E 'old|new' >"$KB_TASK.needs" ;;
esac
[ $((KB_TASK % 3)) = 0 ] || { git add --all; git commit -qm work || :; }
"#;

#[test]
fn fifty_tasks_land_once_each_and_the_target_is_always_green() {
    let w = landing_on_remote("failure_limit = 50");
    w.sh("cd repo; echo 5 >old-5; echo six >old-6; touch shared; git add .; git commit -qm files; git push -q origin main");
    (1..=50).for_each(|id| w.does(&id.to_string(), WORKER));
    w.in_queue(50);
    w.sh("kb list | kb edit - --review=false; git clone -q origin.git person");

    let mut random = fastrand::Rng::with_seed(15);
    let (mut kills, mut pushes) = (0, 0);
    let began = Instant::now();
    while w.lines("kb list --status done").len() < 50 {
        assert!(began.elapsed() < Duration::from_secs(600), "{}", w.sh("kb status --format text"));
        w.tick();
        // The pause only chooses the moment of the next fault.
        std::thread::sleep(Duration::from_millis(random.u64(..400)));
        if pushes < 8 && random.u8(..3) == 0 {
            let push = format!(
                "cd person; git fetch -q; git reset -q --hard origin/main; touch person-{pushes}; git add .; git commit -qm person; git push -q"
            );
            pushes += usize::from(w.attempt(&push).code == 0);
        } else if kills < 20 {
            // Killing the remote's own git is no part of it.
            let mut victims = w.processes();
            victims.retain(|(_, name)| name.starts_with("kb-") || name.starts_with("land-"));
            let victim = random.choice(victims);
            kills += usize::from(victim.is_some_and(|(pid, _)| w.signal(pid, SIGKILL)));
        }
    }

    let mut landed = w.landed_in("origin.git");
    landed.sort();
    assert_eq!(landed, Vec::from_iter(1..=50));
    w.assert_always_green("origin.git");
    w.sh("git clone -q origin.git end");
    (1..=50).for_each(|id| assert_eq!(w.read(&format!("end/task-{id}")), format!("{id}\n")));
    assert_eq!(w.sh("sort -n end/shared | xargs"), "3 11 19 27 35 43\n");
    assert_eq!(w.sh("cat end/*.needs"), "./new-5\n./new-6\n");
    assert_eq!(w.sh("git -C end log --format=%s").matches("person").count(), pushes);
    let reasons = column(&w.events("sent_back"), "payload").to_string();
    assert!(reasons.matches("it conflicts").count() >= 5, "{reasons}");
    assert_eq!(reasons.matches("it fails the check").count(), 2, "{reasons}");
    assert!(kills >= 5 && pushes >= 3, "{kills} kills and {pushes} pushes");
}
