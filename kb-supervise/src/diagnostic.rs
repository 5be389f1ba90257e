//! Describing a worker that timed out before it did anything, while it is
//! still there to be looked at. No variable's value and no argument is written.

use crate::Supervisor;
use kb_board::{Cause, Step};
use kb_host::{Stream, linux};
use std::fs;

const MOST_PROCESSES: usize = 200;

impl Supervisor {
    pub(crate) fn diagnose(&mut self, cause: Cause) {
        let size = |path| fs::metadata(path).map_or(0, |file| file.len());
        let [stdout, stderr] = Stream::of(Step::Worker).map(|stream| size(self.dir.log(stream)));
        let reader = self.agent.as_ref().map(|agent| &agent.log.reader);
        let has_worked = self.has_heard_heartbeat
            || reader.map_or(stdout + stderr > 0, |reader| reader.has_worked);
        if has_worked || !cause.is_time_limit() {
            return;
        }
        let last_write =
            fs::metadata(self.dir.log(if stdout > 0 { Stream::Stdout } else { Stream::Stderr }));
        let silence = last_write.ok().and_then(|log| log.modified().ok()?.elapsed().ok());
        let activity = match silence.filter(|_| stdout + stderr > 0) {
            Some(silence) => format!("output, {:.1} s ago", silence.as_secs_f64()),
            None => "its start".into(),
        };
        let mut page = format!(
            "Run {} of task {} timed out ({cause}) after {:.1} s, with no sign of work.\n\n\
             step: {}\nprompt: {} bytes\ntoolsets: {}\nlast activity: {activity}\n\
             stdout: {stdout} bytes\nstderr: {stderr} bytes\n\nProcesses:\n",
            self.plan.lease.run,
            self.plan.task,
            linux::awake().since(self.ledger.started).as_secs_f64(),
            self.ledger.course.as_ref().map_or(Step::Worker, |course| course.step),
            size(self.dir.brief()),
            self.plan.limits.toolsets,
        );
        let members = self.tree.census().members.into_iter().take(MOST_PROCESSES);
        let processes: Vec<_> = members.filter_map(|id| Some((id.pid, id.describe()?))).collect();
        let below = |pid: i32| processes.iter().filter(move |(_, (parent, _))| *parent == pid);
        let is_root = |(_, (parent, _)): &&(i32, (i32, String))| {
            processes.iter().all(|(pid, _)| pid != parent)
        };
        let mut open: Vec<_> =
            processes.iter().filter(is_root).rev().map(|root| (0, root)).collect();
        while let Some((depth, (pid, (_, description)))) = open.pop() {
            page.extend(
                description.lines().map(|line| format!("{}{line}\n", "    ".repeat(depth))),
            );
            open.extend(below(*pid).rev().map(|child| (depth + 1, child)));
        }
        if let Err(error) = fs::write(self.dir.diagnostic(), kb_board::text::inert(&page)) {
            self.dir.log_problem(format_args!("cannot write the diagnostic: {error}"));
        }
    }
}
