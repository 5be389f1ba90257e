// The columns. Each holds one page of cards.

import { actions } from "./actions.js";
import { api, dollars, dotted, field, h, region, span } from "./parts.js";

// What needs a person comes first, which on a phone is at the top.
const COLUMNS = { blocked: "Blocked", review: "To review", running: "Running", landing: "Landing", ready: "Ready", todo: "Waiting", done: "Done", cancelled: "Cancelled" };

function card({ task, title, status, assignee, detail, age_seconds, progress, cost_usd, question }) {
  const pace = dotted(age_seconds !== null && span(age_seconds), progress && `${progress.done}/${progress.total}`, dollars(cost_usd));
  return h("li", { class: "card" },
    h("a", { href: `#/task/${task}`, "data-key": `card ${task}` }, title),
    h("p", { class: "faint" }, dotted(`#${task}`, assignee, pace)),
    progress?.total > 0 && h("progress", { value: progress.done, max: progress.total, "aria-label": "Progress" }),
    detail && h("p", { class: "detail" }, detail),
    actions({ id: task, status, question }, true));
}

export function board(query) {
  // For each column, the task that each page turned so far followed.
  let pages = {};
  const reload = () => dispatchEvent(new Event("stale"));
  const filter = (event) => {
    query.set(event.target.name, event.target.value);
    pages = {};
    history.replaceState(null, "", `#/?${query}`);
    reload();
  };
  const filters = h("form", { class: "filters", role: "search", input: filter, submit: (event) => event.preventDefault() },
    [["text", "Title or key"], ["assignee", "Assignee"], ["tenant", "Tenant"]].map(([name, label]) =>
      field(label, "input", { name, type: "search", value: query.get(name) })));

  const summary = region("div", { class: "summary" }, ({ counts, paused, cost }) => {
    const needs = counts.blocked + counts.review;
    const isEmpty = Object.values(counts).every((count) => count === 0);
    const figures = dotted(`${needs} ${needs === 1 ? "needs" : "need"} you`, `${counts.running} running`, `${counts.done.toLocaleString()} done`, cost > 0 && `${dollars(cost)} today`);
    return [
      h("h1", {}, isEmpty ? "No tasks yet" : figures),
      isEmpty && h("p", { class: "faint" }, "Add one with ", h("code", {}, "kb add"), ", and start it with ", h("code", {}, "kb run"), "."),
      paused.map(({ profile, reason }) => h("p", { class: "notice" }, `${profile ?? "The board"} is paused: ${reason}`)),
    ];
  });

  const columns = Object.entries(COLUMNS).map(([status, label]) =>
    region("section", { class: `column ${status}`, "aria-label": label }, ({ cards, has_more, count, depth }) => {
      const turn = (text, change) =>
        h("button", { "data-key": `${text} ${status}`, click: () => { change((pages[status] ??= [])); reload(); } }, text);
      return [
        h("h2", {}, label, " ", h("span", { class: "faint" }, count)),
        cards.length > 0 && h("ul", {}, cards.map(card)),
        (depth > 0 || has_more) && h("div", { class: "actions" },
          depth > 0 && turn("Back", (stack) => stack.pop()),
          has_more && turn("More", (stack) => stack.push(cards.at(-1).task))),
      ];
    }));

  return {
    nodes: [h("div", { class: "top" }, summary, filters), h("div", { class: "columns" }, columns)],
    async load() {
      const asked = new URLSearchParams(query);
      const isFiltered = [...asked.values()].some(Boolean);
      for (const [status, stack] of Object.entries(pages)) asked.set(status, stack.at(-1) ?? "");
      const data = await api(`board?${asked}`);
      // Ages and an agent's activity move on with no event.
      data.counts.landing ??= 0;
      this.isLive = data.counts.running + data.counts.landing > 0 && !isFiltered;
      summary.show({ counts: data.counts, paused: data.paused, cost: data.cost_today_usd });
      Object.keys(COLUMNS).forEach((status, at) => {
        const column = data.columns[status];
        const count = isFiltered ? `${column.cards.length}${column.has_more ? "+" : ""}` : data.counts[status].toLocaleString();
        columns[at].show({ ...column, count, depth: pages[status]?.length ?? 0 });
        columns[at].hidden = ["landing", "cancelled"].includes(status) && data.counts[status] === 0;
      });
    },
  };
}
