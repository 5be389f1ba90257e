// A task's change, file by file, with the reader's remarks on its lines.

import { ask, field } from "./forms.js";
import { api, button, faint, h, here, notice, page, redraw, reload } from "./parts.js";
import { files } from "./patch.js";

/** A longer file is drawn only when asked for. */
const MOST_LINES = 1500;

/** They last through a reload, until they are sent with a rejection. */
export function remarks(task) {
  const name = `remarks ${task}`;
  let all = JSON.parse(sessionStorage.getItem(name)) ?? [];
  const keep = (list) => {
    all = list;
    sessionStorage.setItem(name, JSON.stringify(all));
    redraw();
  };
  return {
    count: () => all.length,
    at: (place, code) => all.find((remark) => remark.place === place && remark.code === code),
    set: (place, code, text) => keep([...all.filter((remark) => remark.place !== place), ...(text.trim() ? [{ place, code, text }] : [])]),
    clear: () => keep([]),
    asText: () => all.map(({ place, code, text }) => `${place}\n> ${code.trim().slice(0, 200)}\n\n${text}`).join("\n\n"),
  };
}

function row(file, line, remarks) {
  if (line.kind === "hunk") return h("tr", { class: "hunk" }, h("td", { colspan: 3 }, line.text));
  const place = line.now ? `${file.path}:${line.now}` : `${file.path}:${line.old} (removed)`;
  const remark = remarks?.at(place, line.text);
  const input = () => field("It goes to the agent when you reject the task", "textarea", { name: "text", rows: 4, defaultValue: remark?.text });
  const write = () => ask(`Comment on ${place}`, "Keep", [h("pre", {}, line.text), input()], async ({ text }) => remarks.set(place, line.text, text));
  const number = (value, isOwn) => h("td", { class: "number" },
    remarks && isOwn ? button(value, write, { tabindex: line.kind === "same" ? -1 : 0, "aria-label": `Comment on ${place}` }) : value);
  return [
    h("tr", { class: line.kind }, number(line.old, !line.now), number(line.now, line.now), h("td", { class: "code" }, line.text)),
    remark && h("tr", { class: "remark" }, h("td", { colspan: 3 }, h("p", { class: "text" }, remark.text), button("Edit", write))),
  ];
}

const counts = ({ added, removed }) =>
  h("span", { class: "counts" }, h("span", { class: "added" }, `+${added}`), " ", h("span", { class: "removed" }, `−${removed}`));

export function change(id) {
  // What was asked for and the task's state then, and what came: the change or an error.
  let asked, version, shown, error;
  let isBehind = false;
  const opened = new Set();
  const again = () => {
    asked = null;
    reload();
  };

  function section(file, at, remarks) {
    const open = () => opened.add(file.path) && redraw();
    return h("section", { key: `${at} ${file.path}`, id: `file-${at}`, class: "file", tabindex: -1, "aria-label": file.path },
      h("h3", {}, h("bdi", {}, file.path), " ", counts(file), " ", h("span", { class: "faint" }, file.notes.join(", "))),
      file.lines.length > MOST_LINES && !opened.has(file.path)
        ? h("p", { class: "actions" }, button(`Show its ${file.lines.length.toLocaleString()} lines`, open))
        : h("table", {}, h("tbody", {}, file.lines.map((line) => row(file, line, remarks)))));
  }

  function extents(task, query) {
    const now = query.has("run") ? null : (query.get("extent") ?? (task.gate.seen?.was_accepted && task.status === "review" ? "since" : "whole"));
    const choice = (extent, label) => h("a", { href: here({ extent, run: null }), "aria-current": now === extent ? "true" : null }, label);
    return (task.gate.seen || query.has("run")) && h("nav", { class: "choices", "aria-label": "Extent" },
      choice("whole", "The whole change"), task.gate.seen && choice("since", "Since my last review"),
      query.has("run") && h("span", { "aria-current": "true" }, `As run ${query.get("run")} left it`));
  }

  return {
    /** The commit that may be accepted, or false while the page does not show the task's work as it now is. */
    commit: () => Boolean(shown) && !isBehind && asked?.startsWith("task") === true && shown.commit,

    /** What is being read is not replaced unless the reader says so. */
    async load(task, query, isInView) {
      const path = query.has("run") && isInView ? `run/${query.get("run")}/diff` : `task/${id}/diff?extent=${query.get("extent") ?? ""}`;
      const run = task.runs.at(-1);
      const now = path.startsWith("run") ? "" : JSON.stringify([task.work?.commit, run.id, run.outcome, run.note]);
      if (path === asked && now === version) return;
      const isBeingRead = path === asked && isInView && shown;
      [asked, version] = [path, now];
      try {
        const answer = await api(path);
        if (isBeingRead && answer.patch !== shown.patch) return void (isBehind = true);
        [shown, error, isBehind] = [{ ...answer, files: files(answer.patch) }, null, false];
      } catch (why) {
        [shown, error] = [null, why.message];
      }
    },

    trouble: () => [
      error && h("p", { class: "notice", role: "alert" }, `The change cannot be shown. ${error} `, button("Try again", again)),
      shown && isBehind && h("p", { class: "notice", role: "alert" }, "The work has changed since this was shown. ", button("Show it as it is now", again)),
    ],

    draw(task, query, remarks) {
      if (!shown) return !error && faint("Loading…");
      const canRemark = !page.about.read_only && ["review", "landing"].includes(task.status) && !query.has("run");
      const jump = (at) => () => document.getElementById(`file-${at}`).focus({ preventScroll: true }) ?? document.getElementById(`file-${at}`).scrollIntoView();
      return h("div", { class: "change" },
        extents(task, query),
        shown.caveat && faint(`Note: ${shown.caveat.replace(/; `kb diff[^;]*/g, "")}.`),
        shown.is_cut && notice(`This is only the start of it; kb diff ${id} has all.`),
        shown.files.length === 0 && faint("No change."),
        h("ul", { class: "files", "aria-label": "Files" }, shown.files.map((file, at) => h("li", {}, button(file.path, jump(at)), counts(file)))),
        canRemark && shown.files.length > 0 && faint(remarks.count() > 0 ? `Comments kept for your rejection: ${remarks.count()}` : "Press a line's number to comment on it."),
        shown.files.map((file, at) => section(file, at, canRemark ? remarks : null)));
    },
  };
}
