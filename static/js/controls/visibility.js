/** Hides and locks controls by the names in their `data-control`. */

import { findElements, h } from "../core/dom.js";
import { state, store } from "../core/store.js";

/**
 * Match controls by dotted prefix: "training" also matches "training.l2".
 * @param {string[]} names
 */
const buildSelector = (names) =>
  names
    .map((name) => `[data-control="${CSS.escape(name)}"], [data-control^="${CSS.escape(name)}."]`)
    .join(", ") || ":not(*)";

const styleElement = document.head.appendChild(h("style"));

store.watch(["hidden", "only"], () => {
  const allowedSelector = state.only && buildSelector(state.only);
  const excludedSelector = allowedSelector
    ? `, [data-control]:not(${allowedSelector}, :has(${allowedSelector}), :is(${allowedSelector}) *)`
    : "";
  styleElement.textContent = `${buildSelector(state.hidden)}${excludedSelector} { display: none !important; }`;
});

/** Set `inert` on the controls in `state.locked`. Call it after adding controls. */
export function applyLocks() {
  const locked = buildSelector(state.locked);
  for (const control of findElements("[data-control]")) control.inert = control.matches(locked);
}

store.watch(["locked"], applyLocks);

/** Whether `control` is displayed and neither inert nor disabled. @param {HTMLElement} control */
export const isUsable = (control) =>
  control.offsetParent !== null && !control.closest("[inert], :disabled");
