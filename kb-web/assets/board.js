// The columns. Each holds one page of cards, and the address says which.

import { field } from "./dialog.js";
import { needCount } from "./needs.js";
import { api, button, counted, dollars, dotted, faint, h, here, link, notice, page, reload, span, title } from "./parts.js";

// What needs a person comes first, which on a phone is at the top.
const COLUMNS = { blocked: "Blocked", review: "To review", running: "Running", landing: "Landing", ready: "Ready", todo: "Waiting", done: "Done", cancelled: "Cancelled" };
const CARDS = 25;
const FILTERS = { text: "Search", assignee: "Assignee", tenant: "Tenant" };

export function card({ task, title: text, repo, assignee, priority, detail, age_seconds, progress, cost_usd }) {
  const pace = dotted(age_seconds !== null && span(age_seconds), progress && `${progress.done}/${progress.total}`, dollars(cost_usd));
  return h("li", { key: task, class: "card" },
    link(task, title(text)),
    faint(`#${task}`, repo && [" · ", title(repo)], assignee && [" · ", title(assignee)], priority !== 0 && ` · priority ${priority}`, pace && ` · ${pace}`),
    progress?.total > 0 && h("progress", { value: progress.done, max: progress.total, "aria-label": "Progress" }),
    detail && h("p", { class: "detail" }, detail));
}

/** A column's parameter lists the task that each page turned so far followed. */
export function board(query) {
  let data;
  const turned = (status) => query().get(status)?.split(",") ?? [];
  const go = (changes) => {
    history.replaceState(history.state, "", here(changes));
    reload();
  };
  const firstPages = Object.fromEntries(Object.keys(COLUMNS).map((status) => [status, null]));
  const filter = ({ target }) => go({ ...firstPages, [target.name]: target.value });

  function column([status, label]) {
    const { cards, has_more, count } = data.columns[status];
    const turn = (text, pages) => button(text, () => go({ [status]: pages.join(",") }));
    // Archived tasks are counted, and have no cards.
    const archived = status !== "done" && status !== "cancelled" || has_more ? 0 : count - turned(status).length * CARDS - cards.length;
    if (["landing", "cancelled"].includes(status) && !data.counts[status]) return null;
    return h("section", { key: status, class: `column ${status}`, "aria-label": label },
      h("h2", {}, label, " ", h("span", { class: "faint" }, count.toLocaleString())),
      cards.length > 0 && h("ul", {}, cards.map(card)),
      archived > 0 && faint(`${counted(archived, "archived task")}, which `, h("code", {}, "kb list --all"), " shows."),
      h("div", { class: "actions" },
        turned(status).length > 0 && turn("Back", turned(status).slice(0, -1)),
        has_more && turn("More", [...turned(status), cards.at(-1).task])));
  }

  function summary() {
    const { counts, night_cost_usd: cost } = data;
    const { count, needs } = page.needs;
    const isEmpty = Object.values(counts).every((count) => count === 0);
    const rest = dotted(`${counts.running} running`, `${counts.done.toLocaleString()} done`, cost > 0 && `${dollars(cost)} in the last 12 hours`);
    return h("div", {},
      h("h1", {}, isEmpty ? "No tasks yet" : [count > 0 ? h("a", { href: "#/needs" }, needCount(count)) : needCount(0), ` · ${rest}`]),
      isEmpty && faint("Add one with ", h("code", {}, "kb add"), ", and start it with ", h("code", {}, "kb run"), "."),
      // These have no card.
      needs.filter(({ task }) => !task).slice(0, 5).map((need) =>
        notice(h("a", { href: "#/needs" }, need.kind === "paused" ? `${need.title} is paused: ${need.reason}` : need.title))));
  }

  return {
    async load() {
      const asked = query();
      for (const status of Object.keys(COLUMNS)) if (asked.has(status)) asked.set(status, turned(status).at(-1));
      data = await api(`board?${asked}`);
      // Ages and an agent's activity move on with no event.
      this.isLive = data.columns.running.cards.length + data.columns.landing.cards.length > 0;
    },
    draw: () => data && [
      h("div", { class: "top" }, summary(),
        h("form", { class: "filters", role: "search", onInput: filter, onSubmit: (event) => event.preventDefault() },
          Object.entries(FILTERS).map(([name, label]) => field(label, "input", { name, type: "search", value: query().get(name) ?? "" })))),
      h("div", { class: "columns" }, Object.entries(COLUMNS).map(column)),
    ],
  };
}
