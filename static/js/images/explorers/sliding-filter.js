/** An editable kernel that slides over the selected image. */

import { findElement, findElements, h } from "../../core/dom.js";
import { formatDecimal, t } from "../../core/text.js";
import { getMaxAbs } from "../../drawing/field.js";
import { getDivergingColour } from "../../drawing/palette.js";
import { getView } from "../../views/tab.js";
import { renderNumericGrid } from "../numeric-grid.js";
import { imagesStore } from "../state.js";
import { cropSquare } from "../tile.js";
import {
  createFigure,
  createSign,
  findSelect,
  getWindowSquare,
  subscribeWhileVisible,
  TileFigure,
} from "./common.js";
import { WindowPlayer } from "./window-player.js";

const KERNEL_SIZE = 3;
const MAX_WEIGHT = 1000;
/** @type {Record<string, number[]>} */
const KERNELS = {
  vertical: [-1, 0, 1, -2, 0, 2, -1, 0, 1],
  horizontal: [-1, -2, -1, 0, 0, 0, 1, 2, 1],
  outline: [0, -1, 0, -1, 4, -1, 0, -1, 0],
  blur: [0.1, 0.1, 0.1, 0.1, 0.2, 0.1, 0.1, 0.1, 0.1],
};

/** @param {number} value @param {number} index */
function createWeightInput(value, index) {
  const { top, left } = getWindowSquare(index, KERNEL_SIZE);
  const label = t("explorers.sliding-filter.weight", { row: top + 1, column: left + 1 });
  const range = { min: -MAX_WEIGHT, max: MAX_WEIGHT };
  return h("input", {
    type: "number",
    step: "any",
    required: true,
    ...range,
    value,
    "aria-label": label,
  });
}

/** @param {HTMLElement} explorer */
export default function mount(explorer) {
  let weights = KERNELS.vertical;
  const inputs = weights.map(createWeightInput);
  const [picture, map] = [new TileFigure(t("explorers.panel.picture")), new TileFigure()];
  const [windowSlot, sum] = [h("div"), h("output", { class: "result", "aria-live": "off" })];
  const kernelFigure = createFigure(
    h("div", { class: "kernel" }, ...inputs),
    t("explorers.sliding-filter.kernel"),
  );
  findElement(".figures", explorer).append(
    picture.figure,
    h(
      "div",
      { class: "equation" },
      windowSlot,
      createSign("×"),
      kernelFigure,
      createSign("="),
      sum,
    ),
    map.figure,
  );

  function render() {
    const view = getView("sliding_filter");
    if (!view) return;
    const { shape, values } = view.map;
    player.setWindowCount(values.length);
    const { index } = player;
    const square = getWindowSquare(index, shape[1], KERNEL_SIZE, view.stride);
    picture.drawImage(view.inputs, 1).setOutline(square);
    const revealed = Float32Array.from(values, (value, cell) => (cell <= index ? value : 0));
    map
      .setCaption(t("explorers.sliding-filter.map", { side: shape[0] }))
      .drawSigned({ shape, values: revealed }, getMaxAbs(values))
      .setOutline(getWindowSquare(index, shape[1]));
    windowSlot.replaceChildren(
      renderNumericGrid(cropSquare(view.inputs, square), t("explorers.panel.window")),
    );
    sum.value = formatDecimal(Math.round(values[index] * 100) / 100, 2);
    const scale = Math.max(...weights.map(Math.abs)) || 1;
    for (const [cell, input] of inputs.entries())
      input.style.background = getDivergingColour((0.55 * weights[cell]) / scale);
  }

  const player = new WindowPlayer(explorer, render);
  const getParams = () => ({
    ...imagesStore.state.image,
    kernel: Array.from({ length: KERNEL_SIZE }, (_, row) =>
      weights.slice(row * KERNEL_SIZE, (row + 1) * KERNEL_SIZE),
    ),
    stride: Number(findSelect(explorer, "stride").value),
    padding: Number(findSelect(explorer, "padding").value),
  });
  const updateSubscription = subscribeWhileVisible(explorer, "sliding_filter", getParams, render);
  kernelFigure.addEventListener("input", () => {
    // An incomplete entry, such as a lone minus sign, keeps its previous weight.
    weights = inputs.map((input, cell) =>
      input.validity.valid ? input.valueAsNumber : weights[cell],
    );
    updateSubscription();
  });
  explorer.addEventListener("change", updateSubscription);
  for (const chip of findElements("[data-kernel]", explorer))
    chip.addEventListener("click", () => {
      weights = KERNELS[chip.dataset.kernel ?? ""];
      for (const [cell, input] of inputs.entries()) input.valueAsNumber = weights[cell];
      updateSubscription();
    });
  map.enableCellSelection(
    t("explorers.panel.position"),
    () => player.index,
    (index) => player.selectWindow(index),
  );
}
