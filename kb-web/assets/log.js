// A run's logs, each in a pane of its own that follows its end until the reader takes hold of it.

import { api, attempt, button, faint, h, markdown, redraw } from "./parts.js";

const NAMES = { setup: "Setup", stdout: "Output", stderr: "Errors", verify: "Check" };

function turn({ kind, text, markdown: tree }) {
  if (kind === "said") return h("div", { class: "said" }, markdown(tree));
  if (kind !== "got") return h("pre", { class: kind }, text);
  const lines = text.split("\n").length;
  return h("details", { class: "got" }, h("summary", {}, `${lines} ${lines === 1 ? "line" : "lines"} of output`), h("pre", {}, text));
}

export function log(run) {
  // For each stream: the pieces that are shown, their element, and whether they are read from the start.
  const panes = new Map();
  let hasLoaded = false;

  const isHeld = ({ node, isFromStart }) =>
    isFromStart || (node && (node.scrollHeight - node.scrollTop - node.clientHeight > 30 || (!getSelection().isCollapsed && getSelection().containsNode(node, true))));

  async function readOn(stream, pane) {
    const piece = await api(`run/${run}/log/${stream}?from=${pane.isFromStart ? pane.pieces.at(-1).next : 0}`);
    if (!pane.isFromStart) Object.assign(pane, { isFromStart: true, pieces: [], scrollTo: 0 });
    pane.pieces.push(piece);
    redraw();
  }

  function draw([stream, pane]) {
    const [first, last] = [pane.pieces[0], pane.pieces.at(-1)];
    const name = first.is_transcript ? "Conversation" : NAMES[stream];
    const place = (node) => {
      pane.node = node;
      // Its content is in place only once this drawing is over.
      queueMicrotask(() => {
        if (node && pane.scrollTo !== null) node.scrollTop = pane.scrollTo;
        if (node) pane.scrollTo = null;
      });
    };
    const follow = () => {
      Object.assign(pane, { isFromStart: false, pieces: [pane.end], scrollTo: 1e9 });
      redraw();
    };
    return h("div", { key: stream },
      h("h3", {}, name),
      first.is_all_that_is_kept && faint("The whole log is on another host, or was deleted. This is what the board kept."),
      first.has_earlier && faint("This is only the end. ", button("Read from the start", () => attempt(readOn(stream, pane)))),
      h("div", { class: first.is_transcript ? "pane talk" : "pane plain", tabindex: 0, role: "log", "aria-label": name, ref: place },
        pane.pieces.map((piece) => piece.turns?.map(turn) ?? piece.text)),
      pane.isFromStart && h("p", { class: "actions" },
        last.next !== null && button("Read on", () => attempt(readOn(stream, pane))), button("Go to the end", follow)));
  }

  return {
    run,
    /** Says whether news is kept back for the reader's sake. */
    async load() {
      let isBehind = false;
      for (const end of await api(`run/${run}/log`)) {
        const pane = panes.get(end.stream) ?? panes.set(end.stream, {}).get(end.stream);
        pane.end = end;
        if (pane.pieces?.[0].text === end.text) continue;
        if (isHeld(pane)) isBehind ||= !pane.isFromStart;
        else Object.assign(pane, { pieces: [end], scrollTo: 1e9 });
      }
      hasLoaded = true;
      return isBehind;
    },
    draw: () => (panes.size > 0 ? [...panes].map(draw) : hasLoaded && faint("Nothing printed.")),
  };
}
