// A task's change, file by file, with the reader's remarks on its lines.

import { ask, field } from "./dialog.js";
import { api, attempt, button, counted, faint, h, here, notice, page, redraw, reload } from "./parts.js";
import { files, inOrder } from "./patch.js";
import { remarks } from "./remarks.js";

/** So many lines are drawn at first. The files that do not fit in them are drawn when asked for. */
const MOST_LINES = 3000;

/** The files of a patch, and after them those that its cut has left out. */
function filesOf({ patch, all_files }) {
  const whole = all_files ? files(patch).slice(0, -1) : files(patch);
  const known = new Set(whole.flatMap((file) => [file.path, file.oldPath]));
  const rest = (all_files ?? []).filter(([name]) => !known.has(inOrder(name))).map(([name, lines]) =>
    ({ name, path: inOrder(name), notes: [], lines: null, added: lines?.[0] ?? 0, removed: lines?.[1] ?? 0 }));
  let room = MOST_LINES;
  for (const file of whole) {
    file.isOpen = file.lines.length <= room;
    if (file.isOpen) room -= file.lines.length;
  }
  return [...whole, ...rest];
}

/** `notes` is null where the reader cannot comment. */
function row(file, line, notes) {
  if (line.kind === "hunk") return h("tr", { class: "hunk" }, h("td", { colspan: 3 }, line.text));
  const place = line.now ? `${file.path}:${line.now}` : `${file.path}:${line.old} (removed)`;
  const remark = notes?.list.find((one) => one.place === place && one.code === line.text);
  const input = () => field("It goes to the agent when you reject the task", "textarea", { name: "text", rows: 4, defaultValue: remark?.text });
  const write = () => ask(`Comment on ${place}`, "Keep", [h("pre", {}, line.text), input()], async ({ text }) => notes.set(place, line.text, text));
  const number = (value, isOwn) => h("td", { class: "number" },
    notes && isOwn ? button(value, write, { tabindex: line.kind === "same" ? -1 : 0, "aria-label": `Comment on ${place}` }) : value);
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
  // The change that the reader has had before them, and the last link to a file that was followed.
  let drawn, followed;
  const again = () => {
    asked = null;
    reload();
  };

  async function open(file) {
    if (!file.lines) {
      const answer = await api(`${asked}&${new URLSearchParams({ path: file.name })}`);
      if (answer.commit !== shown.commit) throw new Error("The work has changed since this was shown.");
      Object.assign(file, files(answer.patch)[0], { isCut: answer.is_cut });
    }
    file.isOpen = true;
    redraw();
  }

  /** To the file's first line of this kind, or else to its top. */
  async function goTo(file, kind) {
    await open(file);
    const section = document.getElementById(`file-${shown.files.indexOf(file)}`);
    const line = kind && (section.querySelector(kind === "added" ? "tr.added" : "tr.removed") ?? section.querySelector("tr.added, tr.removed"));
    section.focus({ preventScroll: true });
    (line || section).scrollIntoView({ block: line ? "center" : "start" });
  }

  function followLink(query) {
    if (followed === location.hash) return;
    followed = location.hash;
    const file = shown.files.find(({ path, oldPath }) => [path, oldPath].includes(query.get("file")));
    if (file) setTimeout(() => attempt(goTo(file, query.get("lines"))));
  }

  const section = (file, at, notes) => h("section", { key: `${at} ${file.path}`, id: `file-${at}`, class: "file", tabindex: -1, "aria-label": file.path },
    h("h3", {}, h("bdi", {}, file.path), " ", counts(file), " ", h("span", { class: "faint" }, file.notes.join(", "))),
    file.isOpen
      ? h("table", {}, h("tbody", {}, file.lines.map((line) => row(file, line, notes))))
      : h("p", { class: "actions" }, button(`Show its ${counted(file.added + file.removed, "changed line")}`, () => attempt(open(file)))),
    file.isCut && notice(`This is only the first 4 MiB of this file's change; kb diff ${id} has all.`));

  function extents(task, query) {
    const now = query.has("run") ? null : (query.get("extent") ?? (task.gate.seen?.was_accepted && task.status === "review" ? "since" : "whole"));
    const choice = (extent, label) => h("a", { href: here({ extent, run: null, file: null, lines: null }), "aria-current": now === extent ? "true" : null }, label);
    return (task.gate.seen || query.has("run")) && h("nav", { class: "choices", "aria-label": "Extent" },
      choice("whole", "The whole change"), task.gate.seen && choice("since", "Since my last review"),
      query.has("run") && h("span", { "aria-current": "true" }, `As run ${query.get("run")} left it`));
  }

  return {
    /** The commit that may be accepted, or false until the page has drawn the task's work as it now is. */
    commit: () => Boolean(shown) && !isBehind && asked?.startsWith("task") === true && drawn === shown.commit && shown.commit,
    again,
    unseen: () => shown?.files.filter((file) => !file.isOpen || file.isCut).length ?? 0,

    /** What is being read is not replaced unless the reader says so. */
    async load(task, query, isInView) {
      const path = query.has("run") && isInView ? `run/${query.get("run")}/diff?` : `task/${id}/diff?extent=${query.get("extent") ?? ""}`;
      const run = task.runs.at(-1);
      const now = path.startsWith("run") ? "" : JSON.stringify([task.work?.commit, run.id, run.outcome, run.note]);
      if (path === asked && now === version) return;
      const isBeingRead = path === asked && isInView && shown;
      [asked, version] = [path, now];
      try {
        const answer = await api(path);
        if (isBeingRead && (answer.patch !== shown.patch || (answer.is_cut && answer.commit !== shown.commit))) return void (isBehind = true);
        const isSame = answer.patch === shown?.patch && answer.commit === shown.commit;
        [shown, error, isBehind] = [{ ...answer, files: isSame ? shown.files : filesOf(answer) }, null, false];
      } catch (why) {
        [shown, error] = [null, why.message];
      }
    },

    trouble: () => [
      error && h("p", { class: "notice", role: "alert" }, `The change cannot be shown. ${error} `, button("Try again", again)),
      shown && isBehind && h("p", { class: "notice", role: "alert" }, "The work has changed since this was shown. ", button("Show it as it is now", again)),
    ],

    draw(task, query) {
      if (!shown) return !error && faint("Loading…");
      drawn = shown.commit;
      followLink(query);
      const canRemark = !page.about.read_only && ["review", "landing"].includes(task.status) && !query.has("run");
      const notes = canRemark ? { ...remarks(id), list: remarks(id).all() } : null;
      const folded = shown.files.filter((file) => !file.isOpen).length;
      return h("div", { class: "change" },
        extents(task, query),
        shown.caveat && faint(`Note: ${shown.caveat.replace(/; `kb diff[^;]*/g, "")}.`),
        folded > 0 && notice(`This change is large, so the lines of ${counted(folded, "file")} are shown only when you ask.`),
        shown.files.length === 0 && faint("No change."),
        h("ul", { class: "files", "aria-label": "Files" }, shown.files.map((file) => h("li", {}, button(file.path, () => attempt(goTo(file))), counts(file)))),
        notes && shown.files.length > 0 && faint(notes.list.length > 0 ? `Comments kept for your decision: ${notes.list.length}` : "Press a line's number to comment on it."),
        shown.files.map((file, at) => section(file, at, notes)));
    },
  };
}
