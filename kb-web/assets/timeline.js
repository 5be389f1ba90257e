// The night's runs, by slot and outcome.

import { api, badge, clock, dotted, h, region, span, tone } from "./parts.js";

const PERIODS = { "1h": "hour", "12h": "12 hours", "24h": "24 hours", "7d": "week" };

function chart({ rows, is_cut }) {
  const bars = rows.flatMap((row) => row.bars);
  if (bars.length === 0) return h("p", { class: "faint" }, "Nothing ran in this period.");
  const start = Math.min(...bars.map((bar) => Date.parse(bar.start)));
  const length = Math.max(1000, ...bars.map((bar) => Date.parse(bar.end) - start));
  const share = (millis) => `${(100 * millis) / length}%`;
  const slots = {};
  const lanes = rows.map(({ group, bars }) => [
    h("span", { class: "faint" }, `${group || "slot"} ${(slots[group] = (slots[group] ?? 0) + 1)}`),
    h("div", { class: "lane" }, bars.map((bar) => {
      const [from, to] = [Date.parse(bar.start), Date.parse(bar.end)];
      const label = dotted(`#${bar.task} ${bar.title}`, bar.outcome ?? "running", span((to - from) / 1000), clock(from));
      const style = { left: share(from - start), width: share(to - from) };
      const attributes = { href: `#/task/${bar.task}`, title: label, "aria-label": label, "data-key": `${bar.task} ${from}` };
      return h("a", { ...attributes, class: `bar ${tone(bar.outcome)}`, style }, (to - from) / length > 0.02 && `${bar.task} ${bar.title}`);
    })),
  ]);
  const format = length > 86400e3 ? { weekday: "short", hour: "numeric" } : { timeStyle: length < 600e3 ? "medium" : "short" };
  const marks = [0, 0.5, 1].map((part) => h("span", {}, new Date(start + length * part).toLocaleString([], format)));
  const outcomes = Map.groupBy(bars, (bar) => bar.outcome);
  return [
    h("p", { class: "actions" }, [...outcomes].map(([outcome, runs]) => badge(`${runs.length} ${outcome ?? "running"}`, tone(outcome)))),
    h("div", { class: "chart" }, lanes, h("span"), h("div", { class: "marks faint" }, marks)),
    is_cut && h("p", { class: "faint" }, "Only the latest 1,000 runs are shown."),
  ];
}

export function timeline() {
  const period = h("select", { change: () => dispatchEvent(new Event("stale")) },
    Object.entries(PERIODS).map(([value, label]) => h("option", { value, selected: value === "12h" }, label)));
  const body = region("div", {}, chart);
  return {
    nodes: [h("div", { class: "top" }, h("h1", {}, "Timeline"), h("label", {}, "The last", period)), body],
    async load() {
      const data = await api(`timeline?since=${period.value}`);
      this.isLive = data.rows.some(({ bars }) => bars.at(-1).outcome === null);
      body.show(data);
    },
  };
}
