// A form in a dialog. What is typed in it lasts, through Escape and a reload, until it has been sent.

import { button, faint, h } from "./parts.js";
import { render } from "./vendor/preact.js";

export const field = (label, tag, attributes, ...children) => h("label", {}, label, h(tag, { dir: "auto", ...attributes }, children));
export const check = (attributes, label) => h("label", { class: "check" }, h("input", attributes), label);
export const textArea = (label, required = true) => field(label, "textarea", { name: "text", required, rows: 4 });

function restore(form, typed) {
  for (const input of form.elements) {
    if (!Object.hasOwn(typed, input.name)) continue;
    if (["checkbox", "radio"].includes(input.type)) input.checked = typed[input.name] === input.value;
    else input.value = typed[input.name];
  }
}

/**
 * The dialog stays open with the error if `submit` fails. That gets the form's values, the names of
 * those that were touched, and a key that is the same until it succeeds.
 */
export function ask(title, verb, fields, submit) {
  const name = `draft ${title}`;
  const draft = JSON.parse(sessionStorage.getItem(name)) ?? { typed: {}, key: crypto.randomUUID() };
  const wasKept = Object.values(draft.typed).some(Boolean);
  const dialog = Object.assign(document.createElement("dialog"), { ariaLabel: title, onclose: () => dialog.remove() });

  const keep = ({ target }) => {
    draft.typed[target.name] = target.type === "checkbox" && !target.checked ? null : target.value;
    sessionStorage.setItem(name, JSON.stringify(draft));
  };
  const finish = () => {
    sessionStorage.removeItem(name);
    dialog.close();
  };
  const send = async (event) => {
    event.preventDefault();
    const form = Object.fromEntries(new FormData(event.target));
    draw({ isBusy: true });
    await submit(form, { touched: Object.keys(draft.typed), key: draft.key }).then(finish, (why) => draw({ error: why.message }));
  };
  const draw = ({ error, isBusy }) => render(
    h("form", { onSubmit: send, onInput: keep },
      h("h2", {}, title), wasKept && faint("What you typed earlier is still here."), fields,
      h("p", { class: "error", role: "alert" }, error),
      h("div", { class: "actions" },
        wasKept && button("Discard it", finish), button("Close", () => dialog.close()), h("button", { class: "primary", disabled: isBusy }, verb))),
    dialog);

  draw({});
  restore(dialog.querySelector("form"), draft.typed);
  document.body.append(dialog);
  dialog.showModal();
}
