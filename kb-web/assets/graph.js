// Tasks and the links between them, as a drawing.

import { h } from "./parts.js";

const NODE = { width: 190, height: 34, across: 230, down: 46 };

/** Each task stands one step to the right of its furthest parent. */
export function graph(given, own) {
  const nodes = given.map((node) => ({ ...node }));
  const byId = new Map(nodes.map((node) => [node.task, node]));
  const parents = (node) => node.parents.map((id) => byId.get(id)).filter(Boolean);
  const depth = (node) => (node.depth ??= Math.max(-1, ...parents(node).map(depth)) + 1);
  const heights = [];
  for (const node of nodes) {
    heights[depth(node)] = (heights[node.depth] ?? 0) + 1;
    [node.x, node.y] = [node.depth * NODE.across + 2, (heights[node.depth] - 1) * NODE.down + 2];
  }
  const edges = nodes.flatMap((node) => parents(node).map((from) => {
    const [x, y, to] = [from.x + NODE.width, from.y + NODE.height / 2, node.y + NODE.height / 2];
    return h("path", { d: `M${x} ${y} C${x + 24} ${y} ${node.x - 24} ${to} ${node.x} ${to} m-6 -4 l6 4 l-6 4` });
  }));
  const boxes = nodes.map((node) => {
    const letters = [...`${node.task} ${node.title}`];
    return h("a", { href: `#/task/${node.task}`, class: `${node.status} ${node.task === own ? "own" : ""}`, key: node.task },
      h("title", {}, `${node.title} (${node.stage})`),
      h("rect", { x: node.x, y: node.y, width: NODE.width, height: NODE.height, rx: 6 }),
      h("svg", { x: node.x, y: node.y, width: NODE.width - 4, height: NODE.height },
        h("text", { x: 9, y: 22 }, letters.slice(0, 24).join("") + (letters.length > 24 ? "…" : ""))));
  });
  const size = { width: heights.length * NODE.across - 34, height: Math.max(...heights) * NODE.down - 6 };
  return h("div", { class: "graph" }, h("svg", { ...size, role: "group", "aria-label": "Dependencies" }, edges, boxes));
}
