// What is under way across tasks: the merge queues, the goals and the stacks.

import { card } from "./board.js";
import { graph } from "./graph.js";
import { api, badge, faint, h, link, title } from "./parts.js";
import { parts } from "./story.js";

const section = (name, none, items) => h("section", { "aria-label": name }, h("h2", {}, name), items.length > 0 ? items : faint(none));

export function plans() {
  let data;
  return {
    async load() {
      data = await api("plans");
    },
    draw: () => data && h("div", { class: "narrow" },
      h("h1", {}, "Under way"),
      section("Landing queues", "Nothing waits to land.", data.queues.map(({ repo, target, cards }) =>
        h("div", { key: `${repo}:${target}`, class: "group" }, h("h3", {}, target, " ", h("span", { class: "faint" }, repo)), h("ul", {}, cards.map(card))))),
      section("Goals", "No goal is open.", data.goals.map(({ goal, standing, tasks }) =>
        h("div", { key: goal.task, class: "card group" },
          h("h3", {}, link(goal.task, title(goal.title)), " ", badge(goal.status)), faint(standing), parts(tasks)))),
      section("Stacks", "No task is built on work that has not landed.", data.stacks.map((nodes) =>
        h("div", { key: nodes[0].task, class: "group" }, graph(nodes))))),
  };
}
