// From git's patch to files, each with its numbered lines.

const ESCAPES = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Git quotes an unusual path, with its bytes in octal. */
function unquoted(path) {
  if (!path.startsWith('"')) return path.replace(/\t$/, "");
  const parts = path.slice(1, path.lastIndexOf('"')).match(/\\[0-7]{3}|\\.|[^\\]+/g) ?? [];
  const bytes = (part) => (/^\\[0-7]/.test(part) ? [parseInt(part.slice(1), 8)] : [...new TextEncoder().encode(part[0] === "\\" ? (ESCAPES[part[1]] ?? part[1]) : part)]);
  return new TextDecoder().decode(Uint8Array.from(parts.flatMap(bytes)));
}

/** Marks that reorder text could make code read as something that it is not. */
export const inOrder = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`);

export function files(patch) {
  const all = [];
  let file, old, now;
  for (const line of patch.replace(/\n$/, "").split("\n")) {
    const hunk = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (line.startsWith("diff --git ")) {
      // Both paths are the same, unless a later line tells of a rename.
      const paths = line.slice("diff --git ".length);
      file = { path: unquoted(paths.slice((paths.length + 1) / 2)).slice(2), notes: [], lines: [], added: 0, removed: 0 };
      all.push(file);
    } else if (hunk) {
      [old, now] = [Number(hunk[1]), Number(hunk[2])];
      file.lines.push({ kind: "hunk", text: inOrder(line) });
    } else if (file?.lines.length > 0) {
      const kind = { "+": "added", "-": "removed", "\\": "hunk" }[line[0]] ?? "same";
      if (kind === "added" || kind === "removed") file[kind] += 1;
      const numbers = { old: ["same", "removed"].includes(kind) ? old++ : null, now: ["same", "added"].includes(kind) ? now++ : null };
      file.lines.push({ kind, text: inOrder(line.slice(1)), ...numbers });
    } else if (line.startsWith("rename to ")) {
      file.path = unquoted(line.slice("rename to ".length));
    } else if (/^(new|deleted|old mode|rename from|Binary)/.test(line)) {
      if (line.startsWith("rename from ")) file.oldPath = inOrder(unquoted(line.slice("rename from ".length)));
      file.notes.push(line.replace(/ mode 100644$/, "").replace(/^Binary.*/, "binary"));
    }
  }
  return all.map((file) => ({ ...file, path: inOrder(file.path) }));
}
