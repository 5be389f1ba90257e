// One task's story.

import { actions } from "./actions.js";
import { api, badge, clock, dollars, dotted, h, region, span, tone } from "./parts.js";

const NODE = { width: 190, height: 34, across: 230, down: 46 };

const block = (text) => text && h("pre", { tabindex: 0 }, text);
const fold = (key, label, ...content) => h("details", {}, h("summary", { "data-key": key }, label), content);
const link = (task, text) => h("a", { href: `#/task/${task}` }, text);
const standing = ({ done, tasks, drafts, cost_usd }) => dotted(tasks > 0 && `${done} of ${tasks} done`, drafts > 0 && `${drafts} planned`, dollars(cost_usd));
const facts = (pairs) =>
  h("dl", {}, Object.entries(pairs).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));

function delegates(nodes) {
  return nodes.length > 0 && h("ul", { class: "tree" }, nodes.map((node) =>
    h("li", {}, badge(node.outcome ?? "running", tone(node.outcome)), " ", link(node.task, node.title), delegates(node.delegated))));
}

function attempt(run) {
  const took = run.ended_at && span((Date.parse(run.ended_at) - Date.parse(run.claimed_at)) / 1000);
  const notes = run.notes.length > 0 ? run.notes.map(({ note }) => note).join("\n") : run.note;
  return h("li", { class: "card" },
    h("h3", {}, `Attempt ${run.attempt} `, badge(run.outcome ?? "running", tone(run.outcome))),
    h("p", { class: "faint" }, dotted(clock(run.claimed_at), took, run.taken_by && `by ${run.taken_by}`, run.cause, dollars(run.cost_usd), run.cost_estimated && "estimated", run.fallback_for && `${run.profile} for ${run.fallback_for}`, run.tokens && `${run.tokens.toLocaleString()} tokens`)),
    facts({
      Error: run.error,
      Summary: run.summary,
      Notes: notes,
      Progress: run.progress && `${run.progress.done}/${run.progress.total}`,
      Checkpoint: run.checkpoint !== null && JSON.stringify(run.checkpoint),
      Change: run.changes?.diffstat,
      "Not saved": run.salvage?.commit_error,
      Refused: run.refusals.map(({ tool, input, allow_with }) => `${tool}: ${input?.command ?? JSON.stringify(input)}\nTo allow it: ${allow_with}`).join("\n"),
      Delegated: delegates(run.delegated),
    }),
    run.salvage && fold(`salvage ${run.id}`, "Salvage (an unreviewed draft)",
      block(run.salvage.diffstat), block(run.salvage.logs) || h("p", { class: "faint" }, "It printed nothing.")));
}

function review(run) {
  const tones = { accepted: "done", rejected: "blocked" };
  return h("li", { class: "card" },
    h("h3", {}, `By ${run.profile} `, badge(run.verdict ?? run.outcome ?? "running", tones[run.verdict] ?? tone(run.outcome))),
    h("p", { class: "faint" }, dotted(clock(run.claimed_at), dollars(run.cost_usd))),
    facts({ Findings: run.summary, Error: run.error }));
}

/** Each task stands one step to the right of its furthest parent. */
function graph(nodes, own) {
  const byId = new Map(nodes.map((node) => [node.task, node]));
  const parents = (node) => node.parents.map((id) => byId.get(id)).filter(Boolean);
  const depth = (node) => (node.depth ??= Math.max(-1, ...parents(node).map(depth)) + 1);
  const heights = [];
  for (const node of nodes) {
    heights[depth(node)] = (heights[node.depth] ?? 0) + 1;
    [node.x, node.y] = [node.depth * NODE.across + 2, (heights[node.depth] - 1) * NODE.down + 2];
  }
  const edges = nodes.flatMap((node) => parents(node).map((from) => {
    const [x, y, to] = [from.x + NODE.width, from.y + NODE.height / 2, node.y + NODE.height / 2];
    return h("path", { d: `M${x} ${y} C${x + 24} ${y} ${node.x - 24} ${to} ${node.x} ${to} m-6 -4 l6 4 l-6 4` });
  }));
  const boxes = nodes.map((node) => {
    const letters = [...`${node.task} ${node.title}`];
    return h("svg:a", { href: `#/task/${node.task}`, class: `${node.status} ${node.task === own ? "own" : ""}`, "data-key": `node ${node.task}` },
      h("title", {}, `${node.title} (${node.stage})`),
      h("rect", { x: node.x, y: node.y, width: NODE.width, height: NODE.height, rx: 6 }),
      h("svg", { x: node.x, y: node.y, width: NODE.width - 4, height: NODE.height },
        h("text", { x: 9, y: 22 }, letters.slice(0, 24).join("") + (letters.length > 24 ? "…" : ""))));
  });
  const size = { width: heights.length * NODE.across - 34, height: Math.max(...heights) * NODE.down - 6 };
  return h("div", { class: "graph" }, h("svg", { ...size, role: "group", "aria-label": "Dependencies" }, edges, boxes));
}

function patch({ patch, caveat, is_cut }) {
  const kind = (line) => (/^(diff|@@|\+\+\+|---)/.test(line) ? "faint" : { "+": "added", "-": "removed" }[line[0]]);
  return [
    caveat && h("p", { class: "faint" }, `Note: ${caveat}.`),
    patch ? h("pre", { tabindex: 0 }, patch.trimEnd().split("\n").map((line) => h("span", { class: kind(line) }, `${line}\n`))) : h("p", { class: "faint" }, "No change."),
    is_cut && h("p", { class: "faint" }, "This is only the start; kb diff has all of it."),
  ];
}

export function task(id) {
  const head = region("div", { class: "top" }, (task) => [
    h("h1", {}, h("span", { class: "faint" }, `#${id} `), task.title, " ", badge(task.status)),
    actions(task, false),
  ]);
  const story = region("div", {}, (task) => [
    [task.reason, ...task.caveats].map((text) => text && h("p", { class: "notice" }, text)),
    task.question?.options.length > 0 && h("ol", { class: "options" }, task.question.options.map((option) => h("li", {}, option))),
    facts({
      Goal: task.goal && link(task.goal, `#${task.goal}`), Progress: task.standing && standing(task.standing),
      Reviewer: dotted(task.reviewer, task.pending_review && "its turn", dollars(task.review_cost_usd)),
      Result: task.result, Key: task.key, Assignee: task.assignee, Tenant: task.tenant, Command: task.command?.join(" "),
      Check: task.verify?.join(" "), Branch: task.branch, Base: task.base,
      Work: task.work && dotted(task.work.commit.slice(0, 12), task.work.verified ? "checked" : "not checked"), Workspace: task.workspace_path,
      Landing: dotted(task.landing_note, task.landed?.commit.slice(0, 12)), "Holds up": task.holds_up.map((id) => `#${id}`).join(", "),
      "Not before": task.not_before && clock(task.not_before), Attached: task.attachments.map(({ path }) => path).join("\n"),
    }),
    task.body && [h("h2", {}, "The task"), block(task.body)],
    task.tasks.length > 0 && [h("h2", {}, "Its tasks"), h("ul", { class: "tree" }, task.tasks.map((part) =>
      h("li", {}, badge(part.stage, part.status), " ", link(part.task, part.title))))],
    task.reviews.length > 0 && [h("h2", {}, "Reviews"), h("ul", {}, task.reviews.toReversed().map(review))],
    task.graph.length > 1 && [h("h2", {}, "Dependencies"), graph(task.graph, id)],
    task.comments.length > 0 && [h("h2", {}, "Comments"), h("ul", {}, task.comments.map(({ author, at, body, read_at }) =>
      h("li", { class: "card" }, h("p", { class: "faint" }, dotted(author, clock(at), read_at && "read")), h("p", { class: "text" }, body))))],
    h("h2", {}, "Attempts"),
    task.runs.length > 0 ? h("ul", {}, task.runs.toReversed().map(attempt)) : h("p", { class: "faint" }, "It has not run yet."),
  ]);
  const log = h("pre", { class: "log", tabindex: 0, "aria-label": "Log" });
  const logs = h("section", { hidden: "" }, h("h2", {}, "Log of the latest attempt"), log);
  const diff = region("section", { class: "diff" }, (change) => [h("h2", {}, "Change"), patch(change)]);
  let diffOf;

  return {
    nodes: [head, h("div", { class: "halves" }, story, h("div", {}, logs, diff))],
    async load() {
      const task = await api(`task/${id}`);
      this.isLive = task.status === "running";
      const { title, status, question } = task;
      const isTaken = task.runs.some((run) => run.id === task.run && run.taken_by);
      head.show({ id, title, status, question, commit: task.work?.commit, isGoal: Boolean(task.plan), isTaken });
      story.show(task);
      const run = task.runs.at(-1);
      if (!run) return;
      const text = (await api(`run/${run.id}/log`)) || "Nothing printed.";
      const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
      logs.hidden = false;
      if (log.textContent !== text) log.textContent = text;
      if (isAtEnd) log.scrollTop = log.scrollHeight;
      // Git is asked again only when the run has news.
      const news = JSON.stringify([run.id, run.outcome, run.note, run.pid]);
      if (task.branch && news !== diffOf && (run.pid || task.runs.some(({ changes }) => changes))) {
        diffOf = news;
        diff.show(await api(`task/${id}/diff`));
      }
    },
  };
}
