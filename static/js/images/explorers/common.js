/** Parts shared by the explorers: subscriptions, selectors, figures and number grids. */

import { findElement, h, runWhileVisible, setText } from "../../core/dom.js";
import { session } from "../../core/session.js";
import { scheduleRender, state, store } from "../../core/store.js";
import { t, translate } from "../../core/text.js";
import { imagesStore } from "../state.js";
import { ImageTile } from "../tile.js";

/**
 * Subscribe to view `name` while `explorer` is on screen, and render it or its error.
 * @param {HTMLElement} explorer
 * @param {string} name
 * @param {() => object | null} getParams
 * @param {(view: any) => void} render
 * @returns {() => void} Updates the subscription after a change of the parameters.
 */
export function subscribeWhileVisible(explorer, name, getParams, render) {
  let isVisible = false;
  const updateSubscription = () =>
    session.subscribe(name, isVisible && state.layout ? getParams() : null);
  runWhileVisible(explorer, () => {
    isVisible = true;
    updateSubscription();
    return () => {
      isVisible = false;
      scheduleRender(updateSubscription);
    };
  });
  imagesStore.watch(["image", "target"], updateSubscription);
  store.watch(["layout"], updateSubscription);
  store.watch([`views.${name}`, "theme"], () => {
    const view = state[`views.${name}`];
    if (!view) return;
    showError(explorer, view.refusal ? translate(view.refusal) : "");
    if (!view.refusal) render(view);
  });
  return updateSubscription;
}

/** Show `reason` instead of the figures, unless it is empty. @type {(explorer: HTMLElement, reason: string) => void} */
export function showError(explorer, reason) {
  setText(findElement(".view-error", explorer), reason);
  explorer.classList.toggle("failed", Boolean(reason));
}

/** @param {HTMLElement} explorer @param {string} name */
export const findSelect = (explorer, name) =>
  findElement(`select[name=${name}]`, explorer, HTMLSelectElement);

/**
 * Set the options of select `name`, keeping its value if possible. Returns that value.
 * @param {HTMLElement} explorer
 * @param {string} name
 * @param {[number, string][]} options Value and label.
 */
export function syncOptions(explorer, name, options, defaultValue = options[0][0]) {
  const select = findSelect(explorer, name);
  const key = String(options);
  if (select.dataset.options !== key) {
    const isRetained = options.some(([value]) => String(value) === select.value);
    const selectedValue = isRetained ? select.value : String(defaultValue);
    select.replaceChildren(...options.map(([value, label]) => new Option(label, String(value))));
    select.value = selectedValue;
    select.dataset.options = key;
  }
  return Number(select.value);
}

/** List zero-based indices with one-based labels. @type {(count: number) => [number, string][]} */
export const listIndexOptions = (count) =>
  Array.from({ length: count }, (_, index) => [index, String(index + 1)]);

/** List the hidden layers, or those of one `type`. @type {(type?: string) => [number, string][]} */
export const listLayerOptions = (type) =>
  (state.spec?.network.hidden ?? []).flatMap((layer, index) => {
    const values = { number: index + 1, type: t(`images.types.${layer.type}`) };
    return type && layer.type !== type
      ? []
      : [[index + 1, t("explorers.panel.layer_option", values)]];
  });

/** @param {HTMLElement} content @param {string} caption */
export const createFigure = (content, caption) =>
  h("figure", {}, content, h("figcaption", {}, caption));

/** @param {string} sign */
export const createSign = (sign) => h("b", { class: "operator", "aria-hidden": "true" }, sign);

/** A tile with a caption. */
export class TileFigure extends ImageTile {
  constructor(caption = "") {
    super();
    this.figure = createFigure(this.element, caption);
  }

  /** @param {string} caption */
  setCaption(caption) {
    setText(findElement("figcaption", this.figure), caption);
    return this;
  }
}

/** Return the square of `size` at row-major `index` of a map with `side` columns. @type {(index: number, side: number, size?: number, stride?: number) => import("../tile.js").Square} */
export const getWindowSquare = (index, side, size = 1, stride = 1) => ({
  top: Math.floor(index / side) * stride,
  left: (index % side) * stride,
  size,
});
