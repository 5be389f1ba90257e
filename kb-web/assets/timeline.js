// The night's runs, by slot and outcome.

import { api, badge, clock, dotted, faint, h, here, link, span, title, tone } from "./parts.js";

const PERIODS = { "1h": "hour", "12h": "12 hours", "24h": "24 hours", "7d": "week" };

const seconds = (bar) => (Date.parse(bar.end) - Date.parse(bar.start)) / 1000;
const page = (bar) => `?tab=story&run=${bar.run}`;

/** Short runs may lie too close for their bars to be told apart. */
function mishaps(bars) {
  const failed = bars.filter(({ outcome }) => outcome && outcome !== "completed").sort((a, b) => b.run - a.run);
  return failed.length > 0 && h("section", { "aria-label": "Runs that did not complete" }, h("h2", {}, "Runs that did not complete"),
    h("ul", { class: "tree" }, failed.map((bar) => h("li", { key: bar.run },
      badge(bar.outcome, tone(bar.outcome)), " ", link(bar.task, [`#${bar.task} `, title(bar.title)], page(bar)), " ",
      h("span", { class: "faint" }, dotted(clock(bar.start), span(seconds(bar))))))));
}

function chart({ rows, is_cut }) {
  const bars = rows.flatMap((row) => row.bars);
  if (bars.length === 0) return faint("Nothing ran in this period.");
  const start = Math.min(...bars.map((bar) => Date.parse(bar.start)));
  const length = Math.max(1000, ...bars.map((bar) => Date.parse(bar.end) - start));
  const share = (millis) => `${(100 * millis) / length}%`;
  const slots = {};
  const lanes = rows.map(({ group, bars }) => [
    h("span", { class: "faint" }, `${group || "slot"} ${(slots[group] = (slots[group] ?? 0) + 1)}`),
    h("div", { class: "lane" }, bars.map((bar) => {
      const [from, to] = [Date.parse(bar.start), Date.parse(bar.end)];
      const label = dotted(`#${bar.task} ${bar.title}`, bar.outcome ?? "running", span(seconds(bar)), clock(from));
      const isNarrow = (to - from) / length <= 0.02;
      // A narrow bar is drawn wider than it is, so it lies above its neighbours; one that failed, above all.
      const style = { left: share(from - start), width: share(to - from), zIndex: isNarrow ? (bar.outcome === "completed" ? 1 : 2) : 0 };
      const attributes = { key: bar.run, href: `#/task/${bar.task}${page(bar)}`, title: label, "aria-label": label };
      return h("a", { ...attributes, class: `bar ${tone(bar.outcome)}`, style }, !isNarrow && [`${bar.task} `, title(bar.title)]);
    })),
  ]);
  const format = length > 86400e3 ? { weekday: "short", hour: "numeric" } : { timeStyle: length < 600e3 ? "medium" : "short" };
  const marks = [0, 0.5, 1].map((part) => h("span", {}, new Date(start + length * part).toLocaleString([], format)));
  const outcomes = Map.groupBy(bars, (bar) => bar.outcome);
  return [
    h("p", { class: "actions" }, [...outcomes].map(([outcome, runs]) => badge(`${runs.length} ${outcome ?? "running"}`, tone(outcome)))),
    h("div", { class: "chart" }, lanes, h("span"), h("div", { class: "marks faint" }, marks)),
    is_cut && faint("Only the latest 1,000 runs are shown."),
    mishaps(bars),
  ];
}

export function timeline(query) {
  let data;
  const period = () => query().get("since") ?? "12h";
  return {
    async load() {
      data = await api(`timeline?${new URLSearchParams({ since: period() })}`);
      this.isLive = data.rows.some(({ bars }) => bars.at(-1).outcome === null);
    },
    draw: () => [
      h("div", { class: "top" }, h("h1", {}, "Timeline"),
        h("label", {}, "The last", h("select", { value: period(), onChange: ({ target }) => location.replace(here({ since: target.value })) },
          Object.entries(PERIODS).map(([value, label]) => h("option", { value }, label))))),
      data && chart(data),
    ],
  };
}
