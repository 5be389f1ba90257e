// Chooses the view from the address, and keeps it fresh. A drawing changes only what differs,
// so focus, selection, scrolling and what has been typed all stay as they are.

import { board } from "./board.js";
import { add, pause, plan } from "./forms.js";
import { needs } from "./needs.js";
import { api, button, h, page } from "./parts.js";
import { plans } from "./plans.js";
import { task } from "./task.js";
import { timeline } from "./timeline.js";
import { render } from "./vendor/preact.js";

const VIEWS = { needs: ["Needs you", needs], "": ["Board", board], plans: ["Under way", plans], timeline: ["Timeline", timeline] };
/** Some things come to need a person with no event. */
const LOOK_FOR_NEEDS_MS = 5000;

const query = () => new URLSearchParams(location.hash.split("?")[1]);
let path, view, trouble, seen;
let lookedAt = 0;
let isPlaced = false;
let turn = Promise.resolve();

function draw() {
  const { about, needs, told } = page;
  const tab = ([name, [label]]) => h("a", { href: `#/${name}`, "aria-current": name === path ? "page" : null },
    label, name === "needs" && needs?.count > 0 && h("span", { class: "count" }, needs.count));
  render([
    h("header", {},
      h("a", { class: "brand", href: "#/" }, "kb ", h("span", {}, about.name)),
      h("nav", { "aria-label": "Views" }, Object.entries(VIEWS).map(tab)),
      !about.read_only && button("Pause", pause),
      !about.read_only && about.profiles.length > 0 && button("Plan a goal", plan),
      !about.read_only && button("Add a task", add, { class: "primary" })),
    h("main", { key: path, tabindex: -1, class: trouble ? "stale" : null }, view.draw()),
    h("div", { class: "messages" },
      h("p", { id: "trouble", role: "alert", hidden: !trouble }, trouble),
      h("p", { id: "told", role: "status", hidden: !told }, told, " ", button("×", () => { page.told = null; draw(); }, { "aria-label": "Dismiss" }))),
  ], document.getElementById("page"));
}

async function load(force) {
  const [pulse, shown] = [await api("pulse"), view];
  const isNews = force || pulse !== seen;
  if (isNews || Date.now() - lookedAt > LOOK_FOR_NEEDS_MS) {
    [page.about, page.needs] = await Promise.all([api("about"), api("needs")]);
    document.title = `kb: ${page.about.name}`;
    lookedAt = Date.now();
  }
  if (isNews || shown.isLive) await shown.load();
  [seen, trouble] = [pulse, null];
  draw();
  if (!isPlaced && shown === view) {
    scrollTo(0, history.state?.top ?? 0);
    isPlaced = true;
  }
}

/** One load at a time, so that an old answer never lands on a newer one. */
function refresh(force) {
  turn = turn.then(() => load(force)).catch((why) => {
    [seen, trouble] = [null, why.message];
    draw();
  });
  return turn;
}

/** A change of parameters alone keeps the view, and the place in it. */
function route() {
  const next = location.hash.slice(2).split("?")[0];
  if (next !== path) {
    const [name, id] = next.split("/");
    [path, isPlaced, page.told] = [next, false, null];
    view = name === "task" ? task(Number(id), query) : (VIEWS[name] ?? VIEWS[""])[1](query);
    draw();
    document.querySelector("main").focus({ preventScroll: true });
  }
  refresh(true);
}

// The browser would restore the place before the view has its content.
history.scrollRestoration = "manual";
const keepPlace = () => isPlaced && history.replaceState({ top: scrollY }, "");
addEventListener("scrollend", keepPlace);
addEventListener("click", keepPlace, true);
addEventListener("hashchange", route);
addEventListener("stale", () => refresh(true));
addEventListener("redraw", draw);
if (!location.hash && (await api("needs").catch(() => null))?.count > 0) history.replaceState(null, "", "#/needs");
route();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  if (!document.hidden) await refresh(false);
}
