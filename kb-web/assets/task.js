// One task: what it says and what can be done, above its story or its change.

import { actions, answerBox } from "./actions.js";
import { change, remarks } from "./change.js";
import { log } from "./log.js";
import { api, badge, dotted, evidence, faint, h, here, markdown, notice, title } from "./parts.js";
import { story } from "./story.js";

const hasChange = ({ work, branch, runs }) => Boolean(work) || (Boolean(branch) && runs.some(({ changes, pid }) => changes || pid));

function account(task) {
  const { reason, question, markdown: trees, work } = task;
  const check = task.evidence.risk === "empty" ? "changed nothing" : work?.verified ? "check passed" : "not checked";
  return h("div", { class: "account" },
    work && faint(dotted(work.diffstat, check, task.landing_note)),
    evidence(task.evidence),
    ["todo", "ready"].includes(task.status) && task.detail && faint(task.detail),
    reason && notice(reason),
    task.caveats.map((caveat) => notice(caveat)),
    question && answerBox(task.id, question.options),
    markdown(trees.result),
    trees.findings && h("div", { class: "findings" }, markdown(trees.findings)));
}

export function task(id, query) {
  let task, logs, firstTab;
  const [patch, notes] = [change(id), remarks(id)];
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
      const tabTo = (name, label) => h("a", { href: here({ tab: name, run: null }), "aria-current": tab() === name ? "true" : null }, label);
      return [
        h("div", { class: "top stuck" },
          h("h1", {}, h("span", { class: "faint" }, `#${id} `), title(task.title), " ", badge(open?.request ? "stopping" : task.status, task.status)),
          actions(task, open, task.work ? patch.commit() : null, notes),
          patch.trouble()),
        account(task),
        hasChange(task) && h("nav", { class: "tabs", "aria-label": "Parts" }, tabTo("change", "Change"), tabTo("story", "Story and log")),
        tab() === "change" && patch.draw(task, query(), notes),
        tab() === "story" && h("div", { class: "halves" }, story(task),
          logs && h("section", { key: logs.run, class: "logs" }, h("h2", {}, attempt ? `Log of attempt ${attempt}` : `Log of run ${logs.run}`), logs.draw())),
      ];
    },
  };
}
