/** Percentiles of z over time, for the first unit of the last hidden layer (Ioffe and Szegedy). */

import { sliceTensor, toRows } from "../core/frames.js";
import { state } from "../core/store.js";
import { t } from "../core/text.js";
import { getPalette } from "../drawing/palette.js";

/**
 * The latest curves with and without batch normalization, of runs that are otherwise the same.
 * @type {Map<boolean, {epochs: number[], rows: number[][]}>}
 */
const curvesByNormalization = new Map();
let comparisonKey = "";

/** @param {any} view The `gradients` view. */
export function recordPercentiles(view) {
  const key = JSON.stringify(state.spec, (name, value) => (name === "batch_norm" ? null : value));
  if (key !== comparisonKey) curvesByNormalization.clear();
  comparisonKey = key;
  const layerIndex = Math.max(view.layers.length - 2, 0);
  curvesByNormalization.set(Boolean(state.spec?.network.hidden[layerIndex]?.batch_norm), {
    epochs: Array.from(view.epochs.values),
    rows: toRows(sliceTensor(view.z_percentiles, layerIndex)),
  });
}

export function buildPercentileFigure() {
  const traces = [...curvesByNormalization].flatMap(([isNormalized, { epochs, rows }]) =>
    rows.map((y, index) => ({
      x: epochs,
      y,
      name: t(isNormalized ? "drawer.gradients.normalized" : "drawer.gradients.unnormalized"),
      legendgroup: String(isNormalized),
      showlegend: index === 1,
      mode: epochs.length > 1 ? "lines" : "markers",
      line: {
        color: isNormalized ? getPalette().classes[2] : getPalette().accent,
        width: index === 1 ? 2 : 1,
        dash: index === 1 ? "solid" : "dot",
      },
      hovertemplate: "%{y:.3f}<extra></extra>",
    })),
  );
  return {
    traces,
    axisTitles: { yaxis: "z" },
    layout: {
      margin: { l: 40, r: 8, t: 8, b: 32 },
      showlegend: true,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", font: { size: 10 } },
      xaxis: {
        title: { text: t("page.epoch"), standoff: 2 },
        rangemode: "nonnegative",
        showgrid: false,
      },
      yaxis: { type: "linear", autorange: true },
    },
  };
}
