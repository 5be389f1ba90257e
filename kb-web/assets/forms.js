// Dialogs, and the forms that make or change a task.

import { api, button, h, link, page, tell } from "./parts.js";
import { render } from "./vendor/preact.js";

export const field = (label, tag, attributes, ...children) => h("label", {}, label, h(tag, { dir: "auto", ...attributes }, children));
export const check = (attributes, label) => h("label", { class: "check" }, h("input", attributes), label);
export const textArea = (label, required = true) => field(label, "textarea", { name: "text", required, rows: 4 });
export const profiles = () => page.about.profiles.map((name) => h("option", { value: name }, name));

/** Shows a form in a dialog, which stays open with the error if `submit` fails. */
export function ask(title, verb, fields, submit) {
  const dialog = Object.assign(document.createElement("dialog"), { ariaLabel: title, onclose: () => dialog.remove() });
  const send = async (event) => {
    event.preventDefault();
    const form = Object.fromEntries(new FormData(event.target));
    draw({ isBusy: true });
    await submit(form).then(() => dialog.close(), (why) => draw({ error: why.message }));
  };
  const draw = ({ error, isBusy }) => render(
    h("form", { onSubmit: send }, h("h2", {}, title), fields, h("p", { class: "error", role: "alert" }, error),
      h("div", { class: "actions" }, button("Close", () => dialog.close()), h("button", { class: "primary", disabled: isBusy }, verb))),
    dialog);
  draw({});
  document.body.append(dialog);
  dialog.showModal();
}

const common = (task) => [
  field("Title", "input", { name: "title", required: true, defaultValue: task.title }),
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
  ask("Add a task", "Add", fields, async (form) => {
    const { task, told } = await api("tasks", {
      ...values(form),
      workspace: form.workspace.trim() || null,
      parents: form.parents.split(",").map((name) => name.trim()).filter(Boolean).map((name) => (/^\d+$/.test(name) ? Number(name) : name)),
      review: form.review ? true : null,
    });
    tell("Added ", link(task, `task ${task}`), ".", told && `\n${told}`);
  });
}

/** Only what was changed is sent, so that another's edit of the rest stands. */
export function edit(task) {
  ask(`Edit task ${task.id}`, "Save", common(task), async (form) => {
    const changed = Object.entries(values(form)).filter(([name, value]) => value !== task[name]);
    const unset = changed.filter(([, value]) => value === null).map(([name]) => name);
    tell((await api(`task/${task.id}`, { action: "edit", text: { fields: Object.fromEntries(changed), unset } })).told);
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
  ask("Plan a goal", "Plan", fields, async ({ goal, assignee, workspace, yes }) => {
    const { task } = await api("goals", { goal, assignee, workspace: workspace.trim() || null, yes: Boolean(yes) });
    tell("Added the goal as ", link(task, `task ${task}`), ".");
  });
}
