// The buttons for an entry of the list of needs. Each acts on that entry as it was drawn, or not at all.

import { ask, check, field, textArea } from "./dialog.js";
import { edit, profiles } from "./forms.js";
import { api, attempt, button, counted, faint, h, link, markdown, notice, page, tell, title } from "./parts.js";
import { remarks } from "./remarks.js";

const decide = async ({ task, version }, remedy, more) => tell((await api("needs", { task, version, remedy, ...more })).told);
const joined = (...texts) => texts.filter(Boolean).join("\n\n");

export const takeOver = (id) =>
  ask(`Take task ${id} over?`, "Take it", h("p", {}, "This stops its worker, and holds the task while you work in its workspace."), async () =>
    tell((await api(`task/${id}`, { action: "take" })).told));

/** `send` gets the reason, with the reader's comments on lines. */
export function reject(task, question, send) {
  const notes = remarks(task);
  const lines = notes.asText();
  ask(`Reject task ${task}`, "Send it back", [textArea(question, !lines), lines && h("pre", {}, lines)], ({ text }) =>
    send(joined(text, lines)).then(notes.clear));
}

function answer(need, question) {
  const fields = [
    markdown(need.markdown.reason),
    need.options.map((value) => check({ type: "radio", name: "option", value }, value)),
    textArea(question, need.options.length === 0),
  ];
  ask(`Answer task ${need.task}`, "Send the answer", fields, ({ option, text }) => decide(need, "answer", { text: joined(option, text) }));
}

/** With `hasTerms` it asks for files to leave out and for a message. It also asks if there is anything to mention first. */
function accept(need, { commit, files = [], unseen = 0, again }, hasTerms) {
  const notes = remarks(need.task);
  const summary = notes.asText() || null;
  const isKept = sessionStorage.getItem(`draft Accept task ${need.task}`) !== null;
  if (!hasTerms && !summary && !isKept && unseen === 0) return attempt(decide(need, "accept", { terms: { commit } }));
  const fields = [
    unseen > 0 && notice(`You have not opened ${counted(unseen, "file")} of this change.`),
    summary && [faint("Your comments on lines stay with the task, and no worker acts on them. Reject it to have that done."), h("pre", {}, summary)],
    files.length > 1 && h("fieldset", {}, h("legend", {}, "Leave out"),
      files.map((file) => check({ type: "checkbox", name: `without ${file}`, value: file }, title(file)))),
    need.commit && field("Commit message", "textarea", { name: "message", rows: 4, placeholder: "Its title and its summary" }),
  ];
  ask(`Accept task ${need.task}`, "Accept it", fields, async ({ message, ...without }) => {
    await decide(need, "accept", { terms: { commit, summary, without: Object.values(without), message: message?.trim() || null } });
    notes.clear();
    again?.();
  });
}

/** `change` is what the page shows of the task's work. With `isOff`, the buttons keep their places and do nothing. */
export function remedies(need, { change = {}, isOff = false } = {}) {
  if (page.about.read_only) return [];
  const { task, holds_up } = need;
  const others = holds_up.length > 0 ? `task ${holds_up.slice(0, 5).join(", ")}${holds_up.length > 5 ? " and more" : ""}` : "";
  const named = (label) => `${label} ${task ? `task ${task}` : others}`.trim();
  const offer = (label, click, attributes) => button(label, click, { "aria-label": named(label), disabled: isOff, ...attributes });

  return need.offers.flatMap(({ remedy, label, question }, at) => {
    const send = (text) => decide(need, remedy, { text });
    if (remedy === "accept") {
      const disabled = isOff || change.commit === false;
      return [
        offer(label, () => accept(need, change, false), { disabled, class: at === 0 && (change.files || !need.commit) ? "primary" : null }),
        change.files && offer("Accept with…", () => accept(need, change, true), { disabled }),
      ];
    }
    const clicks = {
      reject: () => reject(task, question, send),
      answer: () => answer(need, question),
      take: () => takeOver(task),
      assign: () => ask(named(label), label, field(question, "select", { name: "text", required: true }, profiles()), ({ text }) => send(text)),
      cancel: () => ask(`${named(label)}?`, "Cancel it", h("p", {}, `This gives up ${need.goal ? "the goal and its open tasks" : "the work"}.`), () => send()),
    };
    return offer(label, clicks[remedy] ?? (() => attempt(send())), { class: remedy === "answer" ? "primary" : null });
  });
}

/** A goal's drafts in their order, to be edited where they stand. Each change is sent through `around`. */
export function draftPlan({ plan }, around = (send) => send()) {
  const change = (id) => async () => edit(await api(`task/${id}`), around);
  const drop = (id) => () => ask(`Drop task ${id} from the plan?`, "Drop it", h("p", {}, "What waits for it will wait for its parents."), async () => {
    await around(() => api(`task/${id}`, { action: "cancel" }));
  });
  return plan.length > 0 && h("ol", { class: "plan", "aria-label": "The plan" }, plan.map(({ task, title: text, parents }) =>
    h("li", { key: task },
      link(task, [`#${task} `, title(text)]), parents.length > 0 && h("span", { class: "faint" }, ` after ${parents.map((id) => `#${id}`).join(", ")}`), " ",
      !page.about.read_only && [
        button("Edit", () => attempt(change(task)()), { "aria-label": `Edit task ${task}` }), " ",
        button("Drop", drop(task), { "aria-label": `Drop task ${task}` }),
      ])));
}
