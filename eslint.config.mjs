// The rules for the page's scripts. `.ci/run` installs the linter in target/lint.

import { createRequire } from "node:module";

const require = createRequire(new URL("target/lint/", import.meta.url));

export default [
  { ignores: ["**/vendor/"] },
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: require("globals").browser } },
];
