// The buttons for what can be done to a task.

import { ask, check, edit, field, textArea } from "./forms.js";
import { api, button, h, page, tell } from "./parts.js";

async function post(id, action, text) {
  const { status, told } = await api(`task/${id}`, { action, text });
  tell(told ?? (action === "cancel" && status === "running" ? `Task ${id} is stopping.` : `Task ${id} is ${status}.`));
}

/** An action with no dialog has only this place for its error. */
export const attempt = (promise) => promise.catch((why) => tell(h("span", { class: "error" }, why.message)));

export const takeOver = (id) =>
  ask(`Take task ${id} over?`, "Take it", h("p", {}, "This stops its worker, and holds the task while you work in its workspace."), () => post(id, "take"));

export function answerBox(id, options) {
  const send = (event) => {
    event.preventDefault();
    const { option, text } = Object.fromEntries(new FormData(event.target));
    attempt(post(id, "answer", [option, text].filter(Boolean).join("\n\n")));
  };
  if (page.about.read_only) return h("ol", {}, options.map((option) => h("li", {}, option)));
  return h("form", { key: "answer", class: "answer", "aria-label": `Answer to task ${id}`, onSubmit: send },
    options.map((value) => check({ type: "radio", name: "option", value }, value)),
    field(options.length > 0 ? "In your own words" : "Your answer", "textarea", { name: "text", rows: 2, required: options.length === 0 }),
    h("button", { class: "primary", "aria-label": `Answer task ${id}` }, "Answer"));
}

/** `shown` is the commit on the page; false if the task has a change and that is not shown. `remarks` are on its lines. */
export function actions(task, run, shown, remarks) {
  if (page.about.read_only) return null;
  const { id, status } = task;
  const offer = (label, click, attributes) => button(label, click, { "aria-label": `${label} task ${id}`, ...attributes });
  const direct = (action, text) => () => attempt(post(id, action, text));
  const withField = (action, title, verb, input) => () => ask(title, verb, input, ({ text }) => post(id, action, text || null));

  const reject = () => {
    const lines = remarks.asText();
    const fields = [textArea("What should change?", !lines), lines && h("pre", {}, lines)];
    ask(`Reject task ${id}`, "Send it back", fields, ({ text }) => post(id, "reject", [text, lines].filter(Boolean).join("\n\n")).then(remarks.clear));
  };
  const comment = () => {
    const interrupt = status === "running" && !isTaken && check({ type: "checkbox", name: "now" }, "Stop its worker, and resume it with this");
    ask(`Comment on task ${id}`, "Send", [textArea("Its worker and later attempts read this"), interrupt], ({ text, now }) =>
      post(id, now ? "interrupt" : "comment", text));
  };
  const loss = task.plan ? "This gives up the goal and its open tasks." : "This stops its worker, and gives the task up.";
  const onto = field("Onto which branch?", "input", { name: "text", placeholder: task.land ?? "the one that it was built on" });

  const primary = { class: "primary" };
  const isTaken = Boolean(run?.taken_by);
  const isOpen = !["done", "cancelled"].includes(status);
  return h("div", { class: "actions" },
    status === "blocked" && offer("Unblock", direct("unblock"), !task.question && primary),
    status === "review" && offer("Accept", direct("accept", shown), { ...primary, disabled: shown === false }),
    ["review", "landing"].includes(status) && offer("Reject", reject),
    ["done", "landing"].includes(status) && task.can_land && offer("Land", withField("land", `Land task ${id}`, "Land it", onto)),
    isTaken && offer("Hand back", direct("release"), primary),
    isTaken && offer("Complete", withField("complete", `Complete task ${id}`, "Complete it", textArea("What was done?"))),
    isTaken && offer("Block", withField("block", `Block task ${id}`, "Block it", textArea("What does it need?"))),
    offer("Comment", comment),
    isOpen && offer("Edit", () => edit(task)),
    !isOpen && offer("Reopen", withField("reopen", `Reopen task ${id}`, "Reopen it", textArea("What should change?", false))),
    isOpen && !["landing", "todo"].includes(status) && !task.plan && !isTaken && offer("Take over", () => takeOver(id)),
    isOpen && offer("Cancel", () => ask(`Cancel task ${id}?`, "Cancel it", h("p", {}, loss), () => post(id, "cancel"))));
}
