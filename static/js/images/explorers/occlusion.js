/** The occlusion map: how the output changes when a square of the image is blanked. */

import { findElement, h } from "../../core/dom.js";
import { state } from "../../core/store.js";
import { formatPercent, t } from "../../core/text.js";
import { getMaxAbs } from "../../drawing/field.js";
import { getView } from "../../views/tab.js";
import { getClassLabel, imagesStore } from "../state.js";
import { getWindowSquare, subscribeWhileVisible, syncOptions, TileFigure } from "./common.js";

/** The sides offered for the square, as fractions of the image's side. */
const SIZE_FRACTIONS = [1 / 8, 2 / 8, 3 / 8, 4 / 8];
// A floor for the colour scale, so that negligible changes are not drawn as strong ones.
const MIN_SCALE = 0.05;

/** @param {string} key @param {Record<string, unknown>} [values] */
const getText = (key, values) => t(`explorers.occlusion.${key}`, values);

/** @param {import("../../core/types.js").Tensor} image @param {import("../tile.js").Square} square */
function blankSquare({ shape, values }, { top, left, size }) {
  const blanked = Float32Array.from(values);
  for (let row = top; row < top + size; row++)
    blanked.fill(0, row * shape[1] + left, row * shape[1] + left + size);
  return { shape, values: blanked };
}

/** @param {HTMLElement} explorer */
export default function mount(explorer) {
  const [picture, map] = [new TileFigure(getText("covered")), new TileFigure()];
  const readout = h("div", { class: "readout" });
  findElement(".figures", explorer).append(
    h("div", { class: "equation" }, picture.figure, map.figure),
    readout,
  );
  /** The position chosen for one image and size. Otherwise the largest drop is shown. */
  let selection = { paramsKey: "", index: 0 };
  let shownIndex = 0;

  function getParams() {
    const side = state.layout?.shapes[0].at(-1) ?? 0;
    const sizes = SIZE_FRACTIONS.map((fraction) => Math.round(fraction * side));
    const size = syncOptions(
      explorer,
      "size",
      sizes.map((value) => [value, String(value)]),
      sizes[2],
    );
    return { ...imagesStore.state.image, target: imagesStore.state.target, size };
  }

  function render() {
    const view = getView("occlusion");
    if (!view) return;
    const { shape, values } = view.outputs;
    const isSelected =
      selection.paramsKey === JSON.stringify(getParams()) && selection.index < values.length;
    shownIndex = isSelected ? selection.index : Math.max(values.indexOf(Math.min(...values)), 0);
    const cell = getWindowSquare(shownIndex, shape[1]);
    const square = {
      top: view.offsets.values[cell.top],
      left: view.offsets.values[cell.left],
      size: view.size,
    };
    const changes = Float32Array.from(values, (value) => value - view.baseline);
    const name = getClassLabel(view.target);
    picture.drawImage(blankSquare(view.pixels, square), view.white).setOutline(square);
    map
      .setCaption(getText("map", { name }))
      .drawSigned({ shape, values: changes }, Math.max(getMaxAbs(changes), MIN_SCALE))
      .setOutline(cell);
    const [before, after] = [view.baseline, values[shownIndex]].map((value) =>
      formatPercent(value),
    );
    readout.replaceChildren(
      h("small", {}, getText("output", { name })),
      h("p", { class: "result" }, `${before} → ${after}`),
      h(
        "p",
        {},
        getText("prediction", { name: getClassLabel(view.predictions.values[shownIndex]) }),
      ),
    );
  }

  explorer.addEventListener(
    "change",
    subscribeWhileVisible(explorer, "occlusion", getParams, render),
  );
  map.enableCellSelection(
    getText("position"),
    () => shownIndex,
    (index) => {
      selection = { paramsKey: JSON.stringify(getParams()), index };
      render();
    },
  );
}
