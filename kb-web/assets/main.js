// Chooses the view from the address, and keeps it fresh.

import { tell } from "./actions.js";
import { board } from "./board.js";
import { about, api, ask, complain, field, h } from "./parts.js";
import { task } from "./task.js";
import { timeline } from "./timeline.js";

const main = document.querySelector("main");
let view;
let seen;
let turn = Promise.resolve();

/** One load at a time, so that an old answer never lands on a newer one. */
function refresh(force) {
  turn = turn.then(async () => {
    const pulse = await api("pulse");
    if (force || pulse !== seen || view.isLive) await view.load();
    seen = pulse;
    complain(null);
  }).catch((why) => {
    seen = null;
    complain(why);
  });
  return turn;
}

function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  view = name === "task" ? task(Number(id)) : name === "timeline" ? timeline() : board(new URLSearchParams(query));
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  tell(null);
  main.replaceChildren(...view.nodes);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  refresh(true);
}

function add() {
  const fields = [
    field("Title", "input", { name: "title", required: "" }),
    field("What to do", "textarea", { name: "body", rows: 5 }),
    h("div", { class: "pair" },
      field("Assignee", "input", { name: "assignee", list: "profiles" }),
      field("Priority", "input", { name: "priority", type: "number" }),
      field("Waits for", "input", { name: "parents", placeholder: "ids or keys: 7, parser" }),
      field("Workspace", "input", { name: "workspace", placeholder: "worktree:/path/to/repo" })),
    h("datalist", { id: "profiles" }, about.profiles.map((name) => h("option", { value: name }))),
    h("label", { class: "check" }, h("input", { type: "checkbox", name: "review" }), "Stop for my review"),
  ];
  ask("Add a task", "Add", fields, (form) => api("tasks", {
    title: form.title,
    body: form.body || null,
    assignee: form.assignee.trim() || null,
    workspace: form.workspace.trim() || null,
    priority: form.priority ? Number(form.priority) : null,
    parents: form.parents.split(",").map((name) => name.trim()).filter(Boolean).map((name) => (/^\d+$/.test(name) ? Number(name) : name)),
    review: form.review ? true : null,
  }));
}

function plan() {
  const fields = [
    field("What is to be reached", "textarea", { name: "goal", required: "", rows: 5 }),
    h("div", { class: "pair" },
      field("Planner", "select", { name: "assignee", required: "" }, about.profiles.map((name) => h("option", {}, name))),
      field("Workspace", "input", { name: "workspace", placeholder: "clone:/path/to/repo" })),
    h("label", { class: "check" }, h("input", { type: "checkbox", name: "yes" }), "Start its tasks without asking me"),
  ];
  ask("Plan a goal", "Plan", fields, ({ goal, assignee, workspace, yes }) =>
    api("goals", { goal, assignee, workspace: workspace.trim() || null, yes: Boolean(yes) }));
}

Object.assign(about, await api("about").catch(complain));
document.getElementById("name").textContent = about.name;
document.title = `kb: ${about.name}`;
Object.assign(document.getElementById("add"), { hidden: about.read_only, onclick: add });
Object.assign(document.getElementById("plan"), { hidden: about.read_only || about.profiles.length === 0, onclick: plan });
addEventListener("hashchange", route);
addEventListener("stale", () => refresh(true));
route();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  if (!document.hidden) await refresh(false);
}
