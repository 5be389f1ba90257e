// The night's runs, by slot and outcome.

import { api, badge, clock, dotted, faint, h, here, link, span, title, tone } from "./parts.js";

const PERIODS = { "1h": "hour", "12h": "12 hours", "24h": "24 hours", "7d": "week" };
/** The least room between two moments at which a run began or ended. */
const STEP_PIXELS = 10;
const MARK_PIXELS = 220;

const seconds = (bar) => (Date.parse(bar.end) - Date.parse(bar.start)) / 1000;
const page = (bar) => `?tab=story&run=${bar.run}`;
const words = (name) => name.replaceAll("_", " ");
const named = ({ task, title: text, result }) => `#${task} ${text}${result ? ` (${words(result)})` : ""}`;

function mishaps(bars) {
  const failed = bars.filter(({ outcome }) => outcome && outcome !== "completed").sort((a, b) => b.run - a.run);
  return failed.length > 0 && h("section", { "aria-label": "Runs that did not go well" }, h("h2", {}, "Runs that did not go well"),
    h("ul", { class: "tree" }, failed.map((bar) => h("li", { key: bar.run },
      badge(bar.outcome, tone(bar.outcome)), " ", bar.tasks.map((one) => [link(one.task, title(named(one)), page(bar)), " "]),
      h("span", { class: "faint" }, dotted(clock(bar.start), span(seconds(bar))))))));
}

/** The place of each moment. A long stretch is shortened, so that a run of seconds has room beside one of hours. */
function places(bars) {
  const moments = [...new Set(bars.flatMap(extent))].sort((a, b) => a - b);
  let left = 0;
  return new Map(moments.map((moment, at) => {
    if (at > 0) left += STEP_PIXELS * (1 + Math.log2(1 + (moment - moments[at - 1]) / 1000));
    return [moment, left];
  }));
}

/** Even a run that took no time has some. */
const extent = ({ start, end }) => [Date.parse(start), Math.max(Date.parse(end), Date.parse(start) + 0.5)];

function chart({ rows, is_cut }) {
  const bars = rows.flatMap((row) => row.bars);
  if (bars.length === 0) return faint("Nothing ran in this period.");
  const scale = places(bars);
  const width = Math.max(...scale.values());
  const share = (pixels) => `${(100 * pixels) / width}%`;
  const slots = {};
  const lanes = rows.map(({ group, bars }) => [
    h("span", { class: "faint" }, `${group || "slot"} ${(slots[group] = (slots[group] ?? 0) + 1)}`),
    h("div", { class: "lane", style: { minWidth: `${width}px` } }, bars.map((bar) => {
      const [from, to] = extent(bar).map((moment) => scale.get(moment));
      const label = dotted(bar.tasks.map(named).join(", "), words(bar.outcome ?? "running"), span(seconds(bar)), clock(bar.start));
      const attributes = { key: bar.run, href: `#/task/${bar.tasks[0].task}${page(bar)}`, title: label, "aria-label": label };
      return h("a", { ...attributes, class: `bar ${tone(bar.outcome)}`, style: { left: share(from), width: share(to - from) } },
        bar.tasks.map(({ task }) => task).join(", "), bar.tasks.length === 1 && [" ", title(bar.tasks[0].title)]);
    })),
  ]);
  const marked = Map.groupBy(scale, ([, left]) => Math.floor(left / MARK_PIXELS));
  const marks = [...marked.values()].map(([[moment, left]]) =>
    h("span", { style: { left: share(left) } }, new Date(moment).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" })));
  const outcomes = Map.groupBy(bars, (bar) => bar.outcome);
  return [
    h("p", { class: "actions" }, [...outcomes].map(([outcome, runs]) => badge(`${runs.length} ${outcome ?? "running"}`, tone(outcome)))),
    h("div", { class: "chart" }, lanes, h("span"), h("div", { class: "marks faint" }, marks)),
    faint("Long stretches of time are drawn shorter than they were.", is_cut && " Only the latest 1,000 runs are shown."),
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
