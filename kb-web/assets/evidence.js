// A change's flags and its proof, each with links to its lines.

import { faint, h, link, notice, title } from "./parts.js";

/** A weakened test shows in what was removed from it. */
const linksTo = (task, files, lines) => files.map((file, at) =>
  [at > 0 && ", ", link(task, title(file), `?${new URLSearchParams({ tab: "change", extent: "whole", file, lines })}`)]);

export const evidence = (task, { risk, proof, proof_detail, flags }, tests = []) => [
  flags.map(({ kind, files, detail }) =>
    notice(h("strong", {}, kind.replaceAll("_", " ")), " ", linksTo(task, files, kind === "secret" ? "added" : "removed"), ": ", title(detail))),
  proof && risk !== "empty" && faint(h("strong", {}, proof), ": ", title(proof_detail), tests.length > 0 && [" · ", linksTo(task, tests, "added")]),
];
