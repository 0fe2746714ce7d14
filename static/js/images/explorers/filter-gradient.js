/** The gradient of a filter, accumulated window by window. */

import { findElement, h } from "../../core/dom.js";
import { state } from "../../core/store.js";
import { formatSignificant, t } from "../../core/text.js";
import { getMaxAbs } from "../../drawing/field.js";
import { formatValue, MAX_NUMERIC_GRID_SIZE, renderNumericGrid } from "../numeric-grid.js";
import { getClassLabel, imagesStore } from "../state.js";
import { cropSquare } from "../tile.js";
import {
  createFigure,
  createSign,
  getWindowSquare,
  listIndexOptions,
  listLayerOptions,
  showError,
  subscribeWhileVisible,
  syncOptions,
  TileFigure,
} from "./common.js";
import { WindowPlayer } from "./window-player.js";

/** @import { Tensor } from "../../core/types.js" */

/** @param {string} key @param {Record<string, unknown>} [values] */
const getText = (key, values) => t(`explorers.filter-gradient.${key}`, values);

/**
 * Render `square` as numbers times a power of ten, or as a heat map if it is too large.
 * @param {Tensor} square @param {string} caption @param {number} exponent
 */
function renderScaledGrid({ shape, values }, caption, exponent = 0) {
  if (shape[0] > MAX_NUMERIC_GRID_SIZE)
    return new TileFigure(caption).drawSigned({ shape, values }).figure;
  const scaled = Float32Array.from(values, (value) => value / 10 ** exponent);
  return addExponentLabel(renderNumericGrid({ shape, values: scaled }, caption), exponent);
}

/** Put the common factor of `figure` above its caption. @param {HTMLElement} figure @param {number} exponent */
function addExponentLabel(figure, exponent) {
  if (exponent)
    figure.lastElementChild?.prepend(h("b", {}, "× 10", h("sup", {}, formatSignificant(exponent))));
  return figure;
}

/** @param {HTMLElement} explorer */
export default function mount(explorer) {
  const [inputs, deltas] = [new TileFigure(getText("inputs")), new TileFigure()];
  const [product, sums] = [h("div", { class: "equation" }), h("div", { class: "equation" })];
  findElement(".figures", explorer).append(
    h("div", { class: "equation" }, inputs.figure, deltas.figure),
    h("div", { class: "equations" }, product, sums),
  );

  /** @param {any} view */
  function render(view) {
    const [side, size] = [view.deltas.shape[1], view.gradient.shape[0]];
    const square = getWindowSquare(view.window, side, size, view.stride);
    player.setWindowCount(view.deltas.values.length);
    inputs.drawSigned(view.inputs).setOutline(square);
    deltas
      .setCaption(getText("deltas", { name: getClassLabel(view.target) }))
      .drawSigned(view.deltas)
      .setOutline(getWindowSquare(view.window, side));
    // The exponent depends on the final sum only, so it is constant while the window slides.
    const exponent = Math.floor(Math.log10(getMaxAbs(view.gradient.values) || 1));
    const negatedDelta = formatValue(-view.deltas.values[view.window] / 10 ** exponent);
    product.replaceChildren(
      addExponentLabel(
        createFigure(h("span", { class: "result" }, negatedDelta), getText("delta")),
        exponent,
      ),
      createSign("×"),
      renderScaledGrid(cropSquare(view.inputs, square), t("explorers.panel.window")),
      createSign("="),
      renderScaledGrid(view.term, getText("term"), exponent),
    );
    sums.replaceChildren(
      renderScaledGrid(
        view.partial_sum,
        getText("partial_sum", { count: view.window + 1 }),
        exponent,
      ),
      createSign(view.window === view.deltas.values.length - 1 ? "=" : "→"),
      renderScaledGrid(view.gradient, getText("gradient"), exponent),
    );
  }

  function getParams() {
    const [layers, shapes] = [listLayerOptions("conv"), state.layout?.shapes];
    if (!layers.length || !shapes) {
      showError(explorer, getText("none"));
      return null;
    }
    const layer = syncOptions(explorer, "layer", layers);
    player.setWindowCount(shapes[layer][1] * shapes[layer][2]);
    return {
      ...imagesStore.state.image,
      target: imagesStore.state.target,
      layer,
      unit: syncOptions(explorer, "unit", listIndexOptions(shapes[layer][0])),
      channel: syncOptions(explorer, "channel", listIndexOptions(shapes[layer - 1][0])),
      window: player.index,
    };
  }

  const player = new WindowPlayer(explorer, () => updateSubscription());
  const updateSubscription = subscribeWhileVisible(explorer, "filter_gradient", getParams, render);
  explorer.addEventListener("change", updateSubscription);
  deltas.enableCellSelection(
    t("explorers.panel.position"),
    () => player.index,
    (index) => player.selectWindow(index),
  );
}
