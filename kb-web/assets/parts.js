// What the views share. Text reaches the page only as text nodes and attribute values.

const SVG = new Set(["svg", "g", "rect", "path", "text", "title"]);

export const about = { read_only: true, profiles: [] };

/** An element. A function among the attributes is a listener; null and false are left out. */
export function h(tag, attributes = {}, ...children) {
  const isSvg = SVG.has(tag) || tag.startsWith("svg:");
  const node = isSvg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== null && value !== undefined && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export async function api(path, body) {
  const request = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("kb-web does not answer. If it was restarted, open its new address.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  if (body) dispatchEvent(new Event("stale"));
  return answer;
}

/** A part of the page that is drawn again only when its data changes, and keeps its focus and open folds. */
export function region(tag, attributes, draw) {
  const node = h(tag, attributes);
  let shown;
  node.show = (data) => {
    const text = JSON.stringify(data);
    if (text === shown) return;
    shown = text;
    const focused = node.contains(document.activeElement) && document.activeElement.dataset.key;
    const open = [...node.querySelectorAll("details[open] > summary")].map((summary) => summary.dataset.key);
    node.replaceChildren(...h("div", {}, draw(data)).childNodes);
    for (const part of node.querySelectorAll("[data-key]")) {
      if (open.includes(part.dataset.key)) part.parentNode.open = true;
      if (part.dataset.key === focused) part.focus({ preventScroll: true });
    }
  };
  return node;
}

/** Shows a form in a dialog, which stays open with the error if `submit` fails. */
export function ask(title, verb, fields, submit) {
  const error = h("p", { class: "error", role: "alert" });
  const send = async (event) => {
    event.preventDefault();
    event.submitter.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (why) {
      error.textContent = why.message;
      event.submitter.disabled = false;
    }
  };
  const buttons = h("div", { class: "actions" },
    h("button", { type: "button", click: () => dialog.close() }, "Close"),
    h("button", { class: "primary" }, verb));
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.remove() },
    h("form", { submit: send }, h("h2", {}, title), fields, error, buttons));
  document.body.append(dialog);
  dialog.showModal();
}

export const field = (label, tag, attributes, ...children) => h("label", {}, label, h(tag, attributes, children));

export function complain(why) {
  Object.assign(document.getElementById("trouble"), { textContent: why?.message ?? "", hidden: !why });
}

/** The status whose colour a run's outcome has. */
export function tone(outcome) {
  const tones = { completed: "done", blocked: "review", rate_limited: "ready", reclaimed: "ready", cancelled: "cancelled" };
  return outcome ? (tones[outcome] ?? "blocked") : "running";
}

export const badge = (text, status = text) => h("span", { class: `badge ${status}` }, text.replaceAll("_", " "));
export const dollars = (amount) => amount > 0 && `$${amount.toFixed(2)}`;
export const clock = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export function span(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}
