//! One task: its story, its change and its logs.

use super::{markdown, needs};
use anyhow::Result;
use kb_board::{Board, TaskId, TaskRef};
use kb_ops::logs::Piece;
use kb_ops::view::{Evidence, graph, words};
use kb_ops::{Client, Diff};
use serde_json::{Value, json};

const RELATIVES: usize = 200;
const DIFF_BYTES: u64 = 4 << 20;

pub fn story(client: &Client, board: &mut Board, id: TaskId) -> Result<Value> {
    let shown = client.show(board, &TaskRef::Id(id))?;
    let mut task = json!(shown);
    task["detail"] = shown.detail.into();
    task["findings"] = words::findings(&shown.task).into();
    task["evidence"] = json!(Evidence::of(&shown.task));
    task["can_land"] = (shown.task.repo().is_some() && shown.task.has_work_to_land()).into();
    task["tests"] = Evidence::tests_of(&shown.task).into();
    task["summary"] = shown.task.summary().into();
    let config = client.home.config().ok();
    task["check"] = shown
        .runs
        .last()
        .and_then(|last| words::check(&shown.task, &last.run, config.as_ref()))
        .into();
    task["need"] =
        kb_ops::needs::of_task(&client.home, board, id)?.as_ref().map(needs::shown).into();
    let (nodes, with_one_more) = board.read(|tx| {
        Ok((graph::around(tx, id, RELATIVES)?, graph::around(tx, id, RELATIVES + 1)?))
    })?;
    task["is_graph_cut"] = (with_one_more.len() > nodes.len()).into();
    task["graph"] = json!(Vec::from_iter(nodes.into_values()));
    markdown::add(&mut task, &["body", "summary", "findings"]);
    for (list, field) in [("runs", "summary"), ("reviews", "summary"), ("comments", "body")] {
        for item in task[list].as_array_mut().into_iter().flatten() {
            markdown::add(item, &[field]);
            if let Some(salvage) = item.get_mut("salvage").and_then(Value::as_object_mut) {
                salvage.retain(|field, _| !field.ends_with("_tail"));
            }
        }
    }
    Ok(task)
}

/// A patch that is cut comes with a list of all its files, each of which can be asked for by its `path`.
pub fn change(diff: Diff, path: Option<&str>) -> Result<Value> {
    let (patch, is_cut) = diff.text_of(path, DIFF_BYTES)?;
    let all = (is_cut && path.is_none())
        .then(|| diff.git.lines_by_file(&diff.from, &diff.to))
        .transpose()?;
    Ok(
        json!({"patch": patch, "commit": diff.to, "caveat": diff.caveat, "is_cut": is_cut, "all_files": all}),
    )
}

/// A transcript also has its `turns`.
pub fn log(piece: Piece) -> Value {
    let mut shown = json!(piece);
    if piece.is_transcript {
        shown["turns"] = turns(&piece.text).into();
    }
    shown
}

/// A transcript marks each line of a call, of its output and of a warning. The rest is what the agent said.
fn turns(transcript: &str) -> Vec<Value> {
    const MARKS: [(&str, &str); 3] = [("> ", "called"), ("  | ", "got"), ("! ", "warned")];
    let marked = |line| {
        let kind =
            MARKS.iter().find_map(|(mark, kind)| Some((*kind, str::strip_prefix(line, mark)?)));
        kind.unwrap_or(("said", line))
    };
    let lines: Vec<_> = transcript.lines().map(marked).collect();
    let turn = |lines: &[(&str, &str)]| {
        let text = lines.iter().map(|line| line.1).collect::<Vec<_>>().join("\n");
        match lines[0].0 {
            "said" => json!({"kind": "said", "markdown": markdown::tree(&text)}),
            kind => json!({"kind": kind, "text": text}),
        }
    };
    lines.chunk_by(|a, b| a.0 == b.0).map(turn).collect()
}
