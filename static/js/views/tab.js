/** Helpers shared by the drawer's tabs: view subscriptions, errors, chips and labels. */

import { findElement, findElements, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t, translate } from "../core/text.js";

/**
 * Show `reason` instead of the tab's content. An empty `reason` restores the content.
 * @param {HTMLElement} tab
 * @param {string} reason
 */
export function showTabError(tab, reason) {
  setText(findElement(".view-error p", tab), reason);
  findElement(".view-error", tab).hidden = !reason;
  findElement(".content", tab).hidden = Boolean(reason);
}

/**
 * Return the latest data of view `name`, or null if the server returned an error.
 * @param {string} name
 */
export function getView(name) {
  const view = state[`views.${name}`];
  return view?.refusal ? null : view;
}

/**
 * Subscribe to a view while the tab is open.
 * @param {HTMLElement} tab
 * @param {string} name
 * @param {(view: any) => void} render
 * @param {() => object} [getParams]
 * @returns {() => void} Updates the subscription. Call it when the result of `getParams` changes.
 */
export function subscribeWhileOpen(tab, name, render, getParams = () => ({})) {
  const updateSubscription = () =>
    session.subscribe(name, state.drawer === tab.id ? getParams() : null);
  store.watch(["drawer", "axes", "layout"], updateSubscription);
  store.watch([`views.${name}`, "theme"], () => {
    const view = state[`views.${name}`];
    if (!view) return;
    showTabError(tab, view.refusal ? translate(view.refusal) : "");
    if (!view.refusal) render(view);
  });
  return updateSubscription;
}

/**
 * Make the buttons in `group` mutually exclusive.
 * @param {HTMLElement} group @param {() => void} onChange
 * @returns {() => string} Returns the value of the pressed button.
 */
export function mountChipGroup(group, onChange) {
  const chips = findElements("button", group);
  for (const chip of chips) {
    chip.addEventListener("click", () => {
      for (const other of chips) other.setAttribute("aria-pressed", String(other === chip));
      onChange();
    });
  }
  return () => findElement("[aria-pressed=true]", group, HTMLButtonElement).value;
}

/**
 * Add or remove copies of `template` until `container` has `length` children.
 * @param {Element} container
 * @param {HTMLElement} template
 * @param {number} length
 */
export function syncTemplateCopies(container, template, length) {
  const prototype = /** @type {HTMLTemplateElement} */ (template).content.children[0];
  while (container.children.length > length) container.lastElementChild?.remove();
  while (container.children.length < length) container.append(prototype.cloneNode(true));
  return /** @type {HTMLElement[]} */ ([...container.children]);
}

/** @param {number} number The layer index; 0 is the input. @param {number} outputIndex */
export function getLayerLabel(number, outputIndex) {
  const { experts = 1, shapes = [] } = state.layout ?? {};
  // In a mixture, `shapes` describes one expert, and the layer after it holds the gate.
  if (experts > 1 && number >= shapes.length - 1)
    return t(number === shapes.length ? "drawer.layer.gated_output" : "drawer.layer.experts");
  const kind = number === 0 ? "input" : number === outputIndex ? "output" : "hidden";
  return t(`drawer.layer.${kind}`, { number });
}
