// All that has happened to a task.

import { graph } from "./graph.js";
import { badge, clock, dollars, dotted, faint, h, here, link, markdown, span, title, tone } from "./parts.js";

const standing = ({ done, tasks, drafts, cost_usd }) => dotted(tasks > 0 && `${done} of ${tasks} done`, drafts > 0 && `${drafts} planned`, dollars(cost_usd));
const facts = (pairs) =>
  h("dl", {}, Object.entries(pairs).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]).map((pair) => pair || null));
const part = (name, content) => h("section", { key: name }, h("h2", {}, name), content);

export const parts = (tasks) => h("ul", { class: "tree" }, tasks.map((part) =>
  h("li", { key: part.task }, badge(part.stage, part.status), " ", link(part.task, title(part.title)))));

function delegates(nodes) {
  return nodes.length > 0 && h("ul", { class: "tree" }, nodes.map((node) =>
    h("li", { key: node.run }, badge(node.outcome ?? "running", tone(node.outcome)), " ", link(node.task, title(node.title)), delegates(node.delegated))));
}

function run(heading, run, verdict, more) {
  const took = run.ended_at && span((Date.parse(run.ended_at) - Date.parse(run.claimed_at)) / 1000);
  const outcome = verdict ?? run.outcome ?? (run.request ? "stopping" : "running");
  return h("li", { key: run.id, class: "card" },
    h("h3", {}, heading, " ", badge(outcome, { accepted: "done", rejected: "blocked", conflict: "blocked", check_failed: "blocked", waits: "review" }[verdict] ?? tone(run.outcome))),
    faint(dotted(clock(run.claimed_at), took, run.taken_by && `by ${run.taken_by}`, run.cause, dollars(run.cost_usd), run.cost_estimated && "estimated",
      run.fallback_for && `${run.profile} for ${run.fallback_for}`, run.tokens && `${run.tokens.toLocaleString()} tokens`)),
    facts({ Error: run.error, ...more }),
    h("p", { class: "actions" },
      h("a", { href: here({ tab: "story", run: run.id }), "aria-label": `Log of run ${run.id}` }, "Log"),
      run.changes && h("a", { href: here({ tab: "change", run: run.id }), "aria-label": `Patch of run ${run.id}` }, "Patch")));
}

const landingResult = ({ batch, outcome }, id) => (outcome === "completed" ? batch?.tasks.find(({ task }) => task === id)?.result : null);

const attempt = (one) => run(`Attempt ${one.attempt}`, one, null, {
  Summary: markdown(one.markdown.summary),
  Notes: one.notes.length > 0 ? one.notes.map(({ note }) => note).join("\n") : one.note,
  Progress: one.progress && `${one.progress.done}/${one.progress.total}`,
  Checkpoint: one.checkpoint !== null && JSON.stringify(one.checkpoint),
  Change: one.changes?.diffstat,
  Salvaged: one.salvage?.diffstat,
  "Not saved": one.salvage?.commit_error,
  Refused: one.refusals.map(({ tool, input, allow_with }) => `${tool}: ${input?.command ?? JSON.stringify(input)}\nTo allow it: ${allow_with}`).join("\n"),
  Delegated: delegates(one.delegated),
});

const comment = ({ id, author, at, read_at, markdown: trees }) =>
  h("li", { key: id, class: "card" }, faint(title(author), " · ", dotted(clock(at), read_at && "read")), markdown(trees.body));

export const story = (task) => h("div", {},
  facts({
    Goal: task.goal && link(task.goal, `#${task.goal}`), Progress: task.standing && standing(task.standing),
    Reviewer: dotted(task.reviewer, task.gate.turn?.review && "its turn", dollars(task.review_cost_usd)),
    Key: task.key, Priority: task.priority !== 0 && String(task.priority), Assignee: task.assignee, Tenant: task.tenant, Command: task.command?.join(" "),
    Check: task.verify?.join(" "), Branch: task.branch, Base: task.base,
    Work: task.work && dotted(task.work.commit.slice(0, 12), task.work.verified ? "checked" : "not checked"), Workspace: task.workspace_path,
    Landing: dotted(task.landing_note, task.landed?.commit.slice(0, 12)), "Holds up": task.holds_up.map((id) => `#${id}`).join(", "),
    After: task.after.map((id) => `#${id}`).join(", "),
    "Not before": task.not_before && clock(task.not_before), Attached: task.attachments.map(({ path }) => path).join("\n"),
  }),
  task.body && part("The task", h("div", { class: "card" }, markdown(task.markdown.body))),
  task.tasks.length > 0 && part("Its tasks", parts(task.tasks)),
  task.reviews.length > 0 && part("Reviews", h("ul", {}, task.reviews.toReversed().map((one) =>
    run(`By ${one.profile}`, one, one.verdict, { Findings: markdown(one.markdown.summary) })))),
  task.graph.length > 1 && part("Dependencies", [graph(task.graph, task.id), task.is_graph_cut && faint(`Only the nearest are drawn; kb graph ${task.id} has all.`)]),
  task.comments.length > 0 && part("Comments", h("ul", {}, task.comments.map(comment))),
  task.landing_runs.length > 0 && part("Landings", h("ul", {}, task.landing_runs.toReversed().map((one) => run(`Run ${one.id}`, one, landingResult(one, task.id))))),
  part("Attempts", task.runs.length > 0 ? h("ul", {}, task.runs.toReversed().map(attempt)) : faint("It has not run yet.")));
