/** A small square of values, written as numbers on the diverging colour map. */

import { h } from "../core/dom.js";
import { formatDecimal } from "../core/text.js";
import { getMaxAbs } from "../drawing/field.js";
import { getDivergingColour } from "../drawing/palette.js";

/** @import { Tensor } from "../core/types.js" */

export const MAX_NUMERIC_GRID_SIZE = 5;

export const formatValue = (/** @type {number} */ value) =>
  formatDecimal(Math.abs(value) < 0.01 ? 0 : value, 2);

/** Replace NaN, which encodes padding, with 0. @param {Tensor} tensor */
export const zeroPadding = ({ shape, values }) => ({
  shape,
  values: Float32Array.from(values, (x) => x || 0),
});

/** @param {Tensor} square @param {string} caption */
export function renderNumericGrid(square, caption) {
  const scale = getMaxAbs(zeroPadding(square).values) || 1;
  const cells = Array.from(square.values, (value) =>
    Number.isNaN(value)
      ? h("span", { class: "padding" }, "·")
      : h(
          "span",
          { style: `background: ${getDivergingColour((0.55 * value) / scale)}` },
          formatValue(value).replace(/^(−?)0\./, "$1."),
        ),
  );
  const grid = h("div", { class: "numbers", style: `--side: ${square.shape[0]}` }, ...cells);
  return h("figure", {}, grid, h("figcaption", {}, caption));
}
