/** The notation switch. It also rewrites the server-rendered formulas in `[data-formulas]`. */

import { findElements, setText } from "../core/dom.js";
import { getSymbols, notationStore, selectNotation } from "../core/notation.js";

/**
 * The role of each symbol in a formula's source.
 * @type {Record<string, keyof ReturnType<typeof getSymbols>>}
 */
const SOURCE_ROLES = { z: "z", a: "a", y: "y", η: "rate", "[": "open", "]": "close" };
// An upright letter, such as \mathrm{y}, is not a symbol of the notation.
const TOKEN_SELECTOR =
  "[data-formulas] :is(mi:not([mathvariant]), :is(msup, msubsup) > :last-child > mo)";

function rewriteFormulas() {
  for (const token of findElements(TOKEN_SELECTOR)) {
    token.dataset.symbol ??= SOURCE_ROLES[token.textContent] ?? "";
    const role = /** @type {"z" | ""} */ (token.dataset.symbol);
    if (role) setText(token, getSymbols()[role]);
  }
}

/** @param {HTMLElement} group */
export default function mount(group) {
  for (const button of findElements("button", group)) {
    const notation = /** @type {import("../core/notation.js").Notation} */ (
      button.dataset.notation
    );
    button.addEventListener("click", () => selectNotation(notation));
    notationStore.watch(["notation"], () =>
      button.setAttribute("aria-pressed", String(notation === notationStore.state.notation)),
    );
  }
  notationStore.watch(["notation"], rewriteFormulas);
  document.addEventListener("explanation-added", rewriteFormulas);
}
