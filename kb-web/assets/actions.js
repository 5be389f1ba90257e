// The buttons for what can be done to a task.

import { about, api, ask, field, h } from "./parts.js";

/** Says what came of an action, until the next one or a change of view. */
export function tell(text) {
  Object.assign(document.getElementById("told"), { textContent: text ?? "", hidden: !text });
}

/** On a card, only those that it waits for. */
export function actions({ id, status, commit, question, isGoal, isTaken }, isCard) {
  if (about.read_only) return null;
  const post = async (body) => tell((await api(`task/${id}`, body)).told);
  const button = (label, click, kind) =>
    h("button", { click, class: kind, "data-key": `${label} ${id}`, "aria-label": `${label} task ${id}` }, label);
  const direct = (action, text) => () =>
    post({ action, text }).catch((why) => ask(`Task ${id}`, "Try again", h("p", {}, why.message), () => post({ action, text })));
  const textArea = (label, required = "") => field(label, "textarea", { name: "text", required, rows: 4 });
  const withText = (action, title, verb, label) => () => ask(title, verb, textArea(label), ({ text }) => post({ action, text }));
  const confirm = (action, title, verb, warning) => () => ask(title, verb, h("p", {}, warning), () => post({ action }));
  const check = (attributes, label) => h("label", { class: "check" }, h("input", attributes), label);

  const answer = () => {
    const options = question.options.map((value) => check({ type: "radio", name: "option", value }, value));
    const words = options.length > 0 ? textArea("In your own words", null) : textArea("Your answer");
    ask(`Answer task ${id}`, "Send", [options, words], ({ option, text }) =>
      post({ action: "answer", text: [option, text].filter(Boolean).join("\n\n") }));
  };
  const comment = () => {
    const interrupt = status === "running" && !isTaken && check({ type: "checkbox", name: "now" }, "Stop its worker, and resume it with this");
    ask(`Comment on task ${id}`, "Send", [textArea("Its worker and later attempts read this"), interrupt], ({ text, now }) =>
      post({ action: now ? "interrupt" : "comment", text }));
  };

  const first = !isCard && "primary";
  const isOpen = !["done", "cancelled"].includes(status);
  const canTake = isOpen && status !== "landing" && status !== "todo" && !isGoal && !isTaken;
  const buttons = [
    question && button("Answer", answer, first),
    status === "blocked" && button("Unblock", direct("unblock"), !question && first),
    status === "review" && button("Accept", direct("accept", commit), first),
    status === "review" && button("Reject", withText("reject", `Reject task ${id}`, "Send it back", "What should change?")),
    isTaken && button("Hand back", direct("release"), first),
    isTaken && button("Complete", withText("complete", `Complete task ${id}`, "Complete it", "What was done?")),
    isTaken && button("Block", withText("block", `Block task ${id}`, "Block it", "What does it need?")),
    !isCard && button("Comment", comment),
    !isCard && canTake && button("Take over", confirm("take", `Take task ${id} over?`, "Take it", "This stops its worker, and holds the task while you work in its workspace.")),
    !isCard && isOpen && button("Cancel", confirm("cancel", `Cancel task ${id}?`, "Cancel it", isGoal ? "This gives up the goal and its open tasks." : "This stops its worker, and gives the task up.")),
  ];
  return buttons.some(Boolean) && h("div", { class: "actions" }, buttons);
}
