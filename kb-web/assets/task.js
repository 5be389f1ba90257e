// One task: what it says and what can be done, above its story or its change.

import { actions } from "./actions.js";
import { change } from "./change.js";
import { evidence } from "./evidence.js";
import { log } from "./log.js";
import { api, badge, dotted, faint, h, here, markdown, notice, page, title } from "./parts.js";
import { draftPlan } from "./remedies.js";
import { story } from "./story.js";

/** The heading has room for so much of a title. A longer one stands whole below it. */
const SHORT_TITLE = 100;

const hasChange = ({ work, branch, runs }) => Boolean(work) || (Boolean(branch) && runs.some(({ changes, pid }) => changes || pid));

function account(task) {
  const { reason, question, need, markdown: trees, work } = task;
  // Only the whole list knows which changes conflict.
  const facts = (page.needs?.needs.find(({ version }) => version === need?.version) ?? need)?.facts;
  return h("div", { class: "account" },
    task.title.length > SHORT_TITLE && h("p", { class: "text" }, title(task.title)),
    evidence(task.id, task.evidence, task.tests),
    faint(dotted(...(facts ?? [work?.diffstat, task.check, task.landing_note]))),
    ["todo", "ready"].includes(task.status) && task.detail && faint(task.detail),
    question && need ? markdown(need.markdown.reason) : reason && notice(reason),
    task.caveats.map((caveat) => notice(caveat)),
    question?.options.length > 0 && h("ol", {}, question.options.map((option) => h("li", {}, option))),
    markdown(trees.summary),
    need && draftPlan(need),
    trees.findings && h("div", { class: "findings" }, markdown(trees.findings)));
}

export function task(id, query) {
  let task, logs, firstTab;
  const patch = change(id);
  const tab = () => (hasChange(task) ? (query().get("tab") ?? firstTab) : "story");

  return {
    async load() {
      task = await api(`task/${id}`);
      firstTab ??= task.status === "review" && task.work ? "change" : "story";
      const run = Number(query().get("run")) || task.runs.at(-1)?.id;
      if (run && logs?.run !== run) logs = log(run);
      const isBehind = tab() === "story" && (await logs?.load());
      this.isLive = isBehind || ["running", "landing"].includes(task.status);
      if (hasChange(task) && (task.work || tab() === "change")) await patch.load(task, query(), tab() === "change");
    },

    draw() {
      if (!task) return null;
      const open = [...task.runs, ...task.reviews].find((run) => run.id === task.run);
      const attempt = task.runs.find((run) => run.id === logs?.run)?.attempt;
      const tabTo = (name, label) => h("a", { href: here({ tab: name, run: null, file: null, lines: null }), "aria-current": tab() === name ? "true" : null }, label);
      // It is drawn first, since only what has been drawn can be accepted.
      const lines = tab() === "change" && patch.draw(task, query());
      const shown = task.work ? { commit: patch.commit(), files: task.work.files, unseen: patch.unseen(), again: patch.again } : {};
      const heading = task.title.length > SHORT_TITLE ? `${[...task.title].slice(0, SHORT_TITLE).join("")}…` : task.title;
      return [
        h("div", { class: "top stuck" },
          h("h1", {}, h("span", { class: "faint" }, `#${id} `), title(heading), " ", badge(open?.request ? "stopping" : task.status, task.status)),
          actions(task, open, shown),
          patch.trouble()),
        tab() === "story" && task.status === "review" && shown.commit === false && faint("To accept this work, open its change."),
        account(task),
        hasChange(task) && h("nav", { class: "tabs", "aria-label": "Parts" }, tabTo("change", "Change"), tabTo("story", "Story and log")),
        lines,
        tab() === "story" && h("div", { class: "halves" }, story(task),
          logs && h("section", { key: logs.run, class: "logs" }, h("h2", {}, attempt ? `Log of attempt ${attempt}` : `Log of run ${logs.run}`), logs.draw())),
      ];
    },
  };
}
