// What the views share. Text reaches the page only as text nodes and attribute values.

import { h as element } from "./vendor/preact.js";

const PATIENCE_MS = { read: 8000, change: 60000 };

/** What holds across views. */
export const page = { about: { read_only: true, profiles: [] }, needs: null, told: null };

/** As Preact's, but an empty string, like null and false, draws nothing. */
export const h = (tag, attributes, ...children) => element(tag, attributes, ...children.map((child) => (child === "" ? null : child)));

export const redraw = () => dispatchEvent(new Event("redraw"));
export const reload = () => dispatchEvent(new Event("stale"));

/** Says what came of an action, until the next one or a change of view. */
export function tell(...parts) {
  page.told = parts.some(Boolean) ? parts : null;
  redraw();
}

/** An action with no dialog has only this place for its error. */
export const attempt = (promise) => promise.catch((why) => tell(h("span", { class: "error" }, why.message)));

/** A `body` that is sent again with the same `key` is acted on once. */
export async function api(path, body, key) {
  const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
  const request = body && { method: "POST", headers, body: JSON.stringify(body) };
  const signal = AbortSignal.timeout(body || path.includes("diff") ? PATIENCE_MS.change : PATIENCE_MS.read);
  const silence = () => {
    throw new Error("kb-web does not answer, so this page may be out of date. If it was restarted, open its new address.");
  };
  const response = await fetch(`api/${path}`, { ...request, signal }).catch(silence);
  const answer = await response.json().catch(silence);
  if (body) reload();
  if (!response.ok) throw new Error(sentence(answer.error));
  return answer;
}

/** An error is worded for a line of JSON, and a form has neither lines nor those names. */
function sentence(error) {
  const labels = { parents: "Waits for", body: "What to do" };
  const text = error.replace(/^line 1: /, "").replace(/^`(\w+)`/, (_, name) => labels[name] ?? name).replace(" on the board or in this batch", "");
  return text[0].toUpperCase() + text.slice(1);
}

/** The address of this view, with some of its parameters changed. Null takes one out. */
export function here(changes) {
  const [path, query] = (location.hash || "#/").split("?");
  const all = Object.entries({ ...Object.fromEntries(new URLSearchParams(query)), ...changes });
  return `${path}?${new URLSearchParams(all.filter(([, value]) => value))}`.replace(/\?$/, "");
}

/** The second click of a double click is dropped: by then another task's button may be under it. */
export const button = (label, click, attributes) =>
  h("button", { type: "button", key: label, onClick: (event) => event.detail < 2 && click(event), ...attributes }, label);

/** Draws a tree that the server has made of Markdown. */
export const markdown = (node) => (Array.isArray(node) ? h(node[0], node[1], node.slice(2).map(markdown)) : node);

/** A title keeps its own direction, and leaves the rest of its line in order. */
export const title = (text) => h("bdi", {}, text);
export const link = (task, text, query = "") => h("a", { href: `#/task/${task}${query}` }, text);
export const faint = (...text) => h("p", { class: "faint" }, ...text);
export const notice = (...text) => h("p", { class: "notice" }, ...text);

/** The status whose colour a run's outcome has. */
export function tone(outcome) {
  const tones = { completed: "done", blocked: "review", rate_limited: "ready", reclaimed: "ready", waits: "review", cancelled: "cancelled" };
  return outcome ? (tones[outcome] ?? "blocked") : "running";
}

export const badge = (text, status = text) => h("span", { class: `badge ${status}` }, text.replaceAll("_", " "));
export const dollars = (amount) => amount > 0 && `$${amount.toFixed(2)}`;
export const clock = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export function span(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}
