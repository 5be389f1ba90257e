// What needs a person, in groups. Nothing moves under the pointer: an entry that is seen to
// keeps its place, and a new one joins the end, until the reader asks for the list afresh.

import { evidence } from "./evidence.js";
import { button, dotted, faint, h, link, markdown, notice, page, redraw, title } from "./parts.js";
import { draftPlan, remedies } from "./remedies.js";

const LATECOMERS = "New since you opened this";
const TONES = { Proved: "done", Unproven: "review", "Not checked": "review", "To review": "review", Plans: "review", Questions: "review", "Pull requests": "landing" };

/** The entry's next version takes its place. A poll may bring that before `send` has its answer. */
async function asOwnEdit(entry, send) {
  entry.isEdited = true;
  try {
    return await send();
  } catch (error) {
    entry.isEdited = false;
    throw error;
  }
}

function whole(entry) {
  const { need } = entry;
  const { task, kind, markdown: trees } = need;
  return h("div", { class: "account" },
    h("p", { class: "text" }, h("strong", {}, title(need.title))),
    need.facts.length > 0 && faint(dotted(...need.facts)),
    evidence(task, need),
    // A blocked task's reason is often a program's output, which is no Markdown.
    need.reason && (kind === "review" || need.answer ? markdown(trees.reason) : h("p", { class: "text" }, need.reason)),
    need.options.length > 0 && h("ol", {}, need.options.map((option) => h("li", {}, option))),
    markdown(trees.summary),
    draftPlan(need, (send) => asOwnEdit(entry, send)),
    trees.findings && h("div", { class: "findings" }, markdown(trees.findings)),
    need.warnings.map((warning) => notice(warning)));
}

function row(entry) {
  const { need, isGone, isOpen, key } = entry;
  const { task } = need;
  const toggle = ({ target }) => {
    entry.isOpen = target.open;
    redraw();
  };
  return h("li", { key, class: `card need ${TONES[need.group] ?? "blocked"} ${isGone ? "gone" : ""}`, "data-need": need.id },
    h("h3", {}, task ? link(task, [`#${task} `, title(need.title)]) : title(need.title)),
    h("div", { class: "actions" },
      need.commit && need.kind === "review" && h("a", { class: "button primary", href: `#/task/${task}`, "aria-label": `Review task ${task}` }, "Review"),
      remedies(need, { isOff: isGone })),
    h("details", { onToggle: toggle }, h("summary", {}, isGone ? "This has been seen to, or has changed." : need.gist || "More"), isOpen && whole(entry)));
}

export const needCount = (count) => (count === 0 ? "Nothing needs you" : `${count} ${count === 1 ? "needs" : "need"} you`);

export function needs() {
  let entries = null;

  function takeIn(latest) {
    const isFirst = entries.length === 0;
    for (const need of latest.filter(({ version }) => !entries.some((entry) => entry.need.version === version))) {
      const edited = entries.find((entry) => entry.isEdited && entry.need.id === need.id);
      if (edited) Object.assign(edited, { need, isEdited: false });
      else entries.push({ need, key: need.version, group: isFirst ? need.group : LATECOMERS });
    }
    for (const entry of entries) entry.isGone = !latest.some(({ version }) => version === entry.need.version);
  }

  const group = ([name, members]) => h("section", { key: name, "aria-label": name },
    h("h2", {}, name, " ", h("span", { class: "faint" }, members.filter(({ isGone }) => !isGone).length)),
    h("ul", {}, members.map(row)));

  const afresh = () => {
    entries = [];
    redraw();
  };

  return {
    async load() {
      entries ??= [];
    },
    draw() {
      if (!entries) return null;
      const { count, needs: latest } = page.needs;
      takeIn(latest);
      const isUntidy = entries.some((entry) => entry.isGone || entry.group === LATECOMERS);
      return h("div", { class: "needs" },
        h("div", { class: "top" }, h("h1", {}, needCount(count)), button("Sort the list again", afresh, { class: isUntidy ? null : "unseen" })),
        [...Map.groupBy(entries, (entry) => entry.group)].map(group),
        count > latest.length && faint(`${count - latest.length} more follow as these are seen to.`));
    },
  };
}
