// What needs a person, each with its whole reason and its remedies.

import { answerBox, attempt, takeOver } from "./actions.js";
import { ask, field, profiles, textArea } from "./forms.js";
import { api, badge, button, dotted, evidence, faint, h, link, markdown, notice, page, tell, title } from "./parts.js";

function remedies({ id, task, commit, branch, remedies, holds_up }) {
  const whom = task ? `task ${task}` : holds_up.length > 0 ? `task ${holds_up.slice(0, 5).join(", ")}${holds_up.length > 5 ? " and more" : ""}` : "";
  const post = async (remedy, text = "") => tell((await api("needs", { id, commit, remedy, text })).told);
  const offer = (label, click, attributes) => button(label, click, { "aria-label": `${label} ${whom}`.trim(), ...attributes });
  const direct = (label, remedy, attributes) => offer(label, () => attempt(post(remedy)), attributes);
  const asking = (label, remedy, verb, fields) => offer(label, () => ask(`${label} ${whom}`, verb, fields, ({ text }) => post(remedy, text)));
  const all = {
    accept: direct("Accept", "accept", !branch && { class: "primary" }),
    reject: asking("Reject", "reject", "Send it back", textArea("What should change?")),
    unblock: direct("Unblock", "unblock"),
    land: direct("Try again", "land"),
    take: offer("Take over", () => takeOver(task)),
    resume: direct("Resume", "resume"),
    assign: asking("Assign", "assign", "Assign", field("Profile", "select", { name: "text", required: true }, profiles())),
    reopen: direct("Reopen the parent", "reopen"),
    unlink: direct("Go on without it", "unlink"),
    cancel: asking("Cancel", "cancel", "Cancel it", h("p", {}, "This gives the work up.")),
  };
  return h("div", { class: "actions" },
    branch && remedies.includes("accept") && h("a", { class: "button primary", href: `#/task/${task}`, "aria-label": `Review task ${task}` }, "Review the change"),
    !page.about.read_only && remedies.map((remedy) => all[remedy]));
}

function entry(need) {
  const { id, task, kind, markdown: trees } = need;
  const status = task ? kind : kind === "cooldown" ? "ready" : "blocked";
  return h("li", { key: id, class: `card need ${status}`, "data-need": id },
    h("h2", {}, badge(need.standing, { flagged: "blocked", proved: "done" }[need.standing] ?? status), " ", task ? link(task, [`#${task} `, title(need.title)]) : title(need.title)),
    need.facts.length > 0 && faint(dotted(...need.facts)),
    evidence(need),
    // A blocked task's reason is often a program's output, which is no Markdown.
    need.reason && (kind === "review" || need.answer ? markdown(trees.reason) : h("p", { class: "text" }, need.reason)),
    markdown(trees.summary),
    need.drafts.length > 0 && h("ul", { class: "tree" }, need.drafts.map((draft) => h("li", {}, "#", title(draft)))),
    trees.findings && h("div", { class: "findings" }, markdown(trees.findings)),
    need.warnings.map((warning) => notice(warning)),
    need.answer && answerBox(task, need.options),
    remedies(need));
}

export const needCount = (count) => (count === 0 ? "Nothing needs you" : `${count} ${count === 1 ? "needs" : "need"} you`);

export const needs = () => ({
  async load() {},
  draw() {
    if (!page.needs) return null;
    const { count, needs } = page.needs;
    return h("div", { class: "narrow" },
      h("div", { class: "top" }, h("h1", {}, needCount(count))),
      h("ul", { "aria-label": "Needs you" }, needs.map(entry)),
      count > needs.length && faint(`${count - needs.length} more follow as these are seen to.`));
  },
});
