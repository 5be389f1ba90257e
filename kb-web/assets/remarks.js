// A reader's comments on the lines of a task's change. They last through a reload, until a decision takes them along.

import { redraw } from "./parts.js";

export function remarks(task) {
  const name = `remarks ${task}`;
  const all = () => JSON.parse(sessionStorage.getItem(name)) ?? [];
  const keep = (list) => {
    sessionStorage.setItem(name, JSON.stringify(list));
    redraw();
  };
  const isElsewhere = (place, code) => (remark) => remark.place !== place || remark.code !== code;
  return {
    all,
    set: (place, code, text) => keep([...all().filter(isElsewhere(place, code)), ...(text.trim() ? [{ place, code, text }] : [])]),
    clear: () => keep([]),
    asText: () => all().map(({ place, code, text }) => `${place}\n> ${code.trim().slice(0, 200)}\n\n${text}`).join("\n\n"),
  };
}
