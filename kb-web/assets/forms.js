// The forms that make or change a task, or pause the board.

import { ask, check, field } from "./dialog.js";
import { api, h, link, page, tell } from "./parts.js";

export const profiles = () => page.about.profiles.map((name) => h("option", { value: name }, name));

const common = (task) => [
  field("Title", task.title?.includes("\n") ? "textarea" : "input", { name: "title", required: true, defaultValue: task.title }),
  field("What to do", "textarea", { name: "body", rows: 7, defaultValue: task.body }),
  h("div", { class: "pair" },
    field("Assignee", "input", { name: "assignee", list: "profiles", defaultValue: task.assignee }),
    field("Priority", "input", { name: "priority", type: "number", defaultValue: task.priority })),
  h("datalist", { id: "profiles" }, profiles()),
];

const values = (form) => ({ title: form.title, body: form.body || null, assignee: form.assignee.trim() || null, priority: Number(form.priority) });

export function add() {
  const fields = [
    common({}),
    h("div", { class: "pair" },
      field("Waits for", "input", { name: "parents", placeholder: "ids or keys: 7, parser" }),
      field("Workspace", "input", { name: "workspace", placeholder: "clone:/path/to/repo" })),
    check({ type: "checkbox", name: "review" }, "Stop for my review"),
  ];
  ask("Add a task", "Add", fields, async (form, { key }) => {
    const { task, told } = await api("tasks", {
      ...values(form),
      workspace: form.workspace.trim() || null,
      parents: form.parents.split(",").map((name) => name.trim()).filter(Boolean).map((name) => (/^\d+$/.test(name) ? Number(name) : name)),
      review: form.review ? true : null,
    }, key);
    tell("Added ", link(task, `task ${task}`), ".", told && `\n${told}`);
  });
}

/** Only what was changed is sent, so that another's edit of the rest stands. */
export function edit(task, around = (send) => send()) {
  ask(`Edit task ${task.id}`, "Save", common(task), async (form, { touched }) => {
    const changed = Object.entries(values(form)).filter(([name, value]) => touched.includes(name) && value !== task[name]);
    if (changed.length === 0) return;
    const unset = changed.filter(([, value]) => value === null).map(([name]) => name);
    const text = { fields: Object.fromEntries(changed), unset };
    tell((await around(() => api(`task/${task.id}`, { action: "edit", text }))).told);
  });
}

export function plan() {
  const fields = [
    field("What is to be reached", "textarea", { name: "goal", required: true, rows: 5 }),
    h("div", { class: "pair" },
      field("Planner", "select", { name: "assignee", required: true }, profiles()),
      field("Workspace", "input", { name: "workspace", placeholder: "clone:/path/to/repo" })),
    check({ type: "checkbox", name: "yes" }, "Start its tasks without asking me"),
  ];
  ask("Plan a goal", "Plan", fields, async ({ goal, assignee, workspace, yes }, { key }) => {
    const { task } = await api("goals", { goal, assignee, workspace: workspace.trim() || null, yes: Boolean(yes) }, key);
    tell("Added the goal as ", link(task, `task ${task}`), ".");
  });
}

export function pause() {
  const fields = [
    field("What is to start nothing more", "select", { name: "profile" }, h("option", { value: "" }, "The whole board"), profiles()),
    field("Why", "input", { name: "reason" }),
  ];
  ask("Pause", "Pause it", fields, async ({ profile, reason }) => tell((await api("pause", { profile: profile || null, reason: reason || null })).told));
}
