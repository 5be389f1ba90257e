// The buttons on a task's page: the remedies of its entry in the list of needs, if it has one, and the rest.

import { ask, check, field, textArea } from "./dialog.js";
import { edit } from "./forms.js";
import { api, attempt, button, h, page, tell } from "./parts.js";
import { reject, remedies, takeOver } from "./remedies.js";

async function post(id, action, text, key) {
  const { status, told } = await api(`task/${id}`, { action, text }, key);
  tell(told ?? (action === "cancel" && status === "running" ? `Task ${id} is stopping.` : `Task ${id} is ${status}.`));
}

/** `run` is its open run, and `change` is what the page shows of its work. */
export function actions(task, run, change) {
  if (page.about.read_only) return null;
  const { id, status, need } = task;
  const isTaken = Boolean(run?.taken_by);
  const isOpen = !["done", "cancelled"].includes(status);
  const offer = (label, click, attributes) => button(label, click, { "aria-label": `${label} task ${id}`, ...attributes });
  const withField = (action, title, verb, input) => () => ask(title, verb, input, ({ text }) => post(id, action, text || null));
  const confirming = (action, title, verb, warning) => () => ask(title, verb, h("p", {}, warning), () => post(id, action));

  const comment = () => {
    const interrupt = status === "running" && !isTaken && check({ type: "checkbox", name: "now" }, "Stop its worker, and resume it with this");
    ask(`Comment on task ${id}`, "Send", [textArea("Its worker and later attempts read this"), interrupt], ({ text, now }, { key }) =>
      post(id, now ? "interrupt" : "comment", text, key));
  };
  const loss = task.plan ? "This gives up the goal and its open tasks." : "This stops its worker, and gives the task up.";
  const onto = field("Onto which branch?", "input", { name: "text", placeholder: task.land ?? "the one that it was built on" });

  return h("div", { class: "actions" },
    need && remedies(need, { change }),
    !need && status === "landing" && offer("Reject", () => reject(id, "What should change?", (text) => post(id, "reject", text))),
    ["done", "landing"].includes(status) && task.can_land && offer("Land", withField("land", `Land task ${id}`, "Land it", onto)),
    task.landed && offer("Revert", confirming("revert", `Revert task ${id}?`, "Revert it", "This queues the reverse of its change, which lands once it has passed the check.")),
    isTaken && offer("Hand back", () => attempt(post(id, "release")), { class: "primary" }),
    isTaken && offer("Complete", withField("complete", `Complete task ${id}`, "Complete it", textArea("What was done?"))),
    isTaken && offer("Block", withField("block", `Block task ${id}`, "Block it", textArea("What does it need?"))),
    offer("Comment", comment),
    isOpen && offer("Edit", () => edit(task)),
    !isOpen && offer("Reopen", withField("reopen", `Reopen task ${id}`, "Reopen it", textArea("What should change?", false))),
    ["ready", "running"].includes(status) && !task.plan && !isTaken && offer("Take over", () => takeOver(id)),
    isOpen && !need && offer("Cancel", confirming("cancel", `Cancel task ${id}?`, "Cancel it", loss)));
}
