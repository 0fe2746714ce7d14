/**
 * The Gradients tab: per-layer statistics, and delta magnitudes over time. Deltas are the measure
 * that the hints use. Weight gradients are sums over samples that cancel, so they fluctuate.
 */

import { findClosest, findElement, setText } from "../core/dom.js";
import { toRows } from "../core/frames.js";
import { session } from "../core/session.js";
import { formatDecimal, formatSignificant, t } from "../core/text.js";
import { blendColours, getPalette } from "../drawing/palette.js";
import { Chart } from "../drawing/plotly.js";
import {
  getLayerLabel,
  getView,
  mountChipGroup,
  subscribeWhileOpen,
  syncTemplateCopies,
} from "./tab.js";
import { buildPercentileFigure, recordPercentiles } from "./z-percentiles.js";

// Minimum log10 range of the axis, so that small differences between layers are not exaggerated.
const MIN_LOG_RANGE = [-3.5, -1];
const MAX_LEVEL_RATIO = 30;
const DEPTH = 8;
const SMALL_WEIGHTS = { kind: "uniform", scale: 0.5, bias: 0 };

/** A network with vanishing gradients, and one variant per mitigation. */
const DEMO_VARIANTS = {
  sick: {},
  xavier: { init: { kind: "xavier" }, layer: { activation: "tanh" } },
  relu: { init: { kind: "he" }, layer: { activation: "relu" } },
  batch_norm: { layer: { batch_norm: true } },
  shortcuts: { shortcut: 1 },
};

/** @param {{init?: object, layer?: object, shortcut?: number}} variant */
function buildDeepNetworkPatch({ init, layer, shortcut = 0 }) {
  const hidden = Array.from({ length: DEPTH }, (_, index) => ({
    units: 6,
    activation: "sigmoid",
    shortcut: index && shortcut,
    ...layer,
  }));
  return { network: { hidden, init: { ...SMALL_WEIGHTS, ...init }, weights: null } };
}

/**
 * Interpolate from the accent colour at layer 1 to green at the last hidden layer.
 * @param {number} index
 * @param {number} layers
 */
function getLayerColour(index, layers) {
  if (index === layers - 1) return getPalette().ink;
  return blendColours(
    getPalette().accent,
    getPalette().classes[2],
    index / Math.max(layers - 2, 1),
  );
}

/**
 * Return integer exponents that bound `logSizes` and MIN_LOG_RANGE.
 * @param {ArrayLike<number>} logSizes
 */
function getExponentRange(logSizes) {
  const finiteValues = [...MIN_LOG_RANGE, ...Array.from(logSizes).filter(Number.isFinite)];
  return [Math.floor(Math.min(...finiteValues) - 0.3), Math.ceil(Math.max(...finiteValues))];
}

/**
 * @param {HTMLElement} cell
 * @param {{low: number, high: number, shares: import("../core/types.js").Tensor}} histogram
 */
function drawHistogram(cell, { low, high, shares: { values } }) {
  const maxFraction = Math.max(...values) || 1;
  const steps = Array.from(values, (fraction, bin) => {
    // Give non-empty bins a minimum height, so that they stay visible.
    const height = fraction && Math.max(fraction / maxFraction, 0.04);
    return `V${1 - height}H${(bin + 1) / values.length}`;
  });
  findElement("path", cell).setAttribute("d", `M0 1${steps.join("")}V1z`);
  const isExtreme = high && Math.abs(Math.log10(high)) > 3;
  const limit = isExtreme ? formatDecimal(high) : formatSignificant(high, 2);
  // The range is symmetric or starts at 0. One label fits a narrow column, where two would touch.
  setText(findElement("small", cell), low < 0 ? `±${limit}` : `0 – ${limit}`);
}

/** @param {any[]} layers */
function describeGradientFlow(layers) {
  const hidden = layers.length - 1;
  if (hidden < 2) return t("drawer.gradients.shallow");
  const ratio = layers[hidden].delta / layers[0].delta;
  if (!Number.isFinite(ratio) || !ratio) return t("drawer.gradients.none");
  const kind = ratio > MAX_LEVEL_RATIO ? "fades" : ratio < 1 / MAX_LEVEL_RATIO ? "grows" : "level";
  const factor = Number(Math.max(ratio, 1 / ratio).toPrecision(2));
  return t(`drawer.gradients.${kind}`, {
    times: factor < 1e9 ? factor : formatDecimal(factor),
  });
}

/** @param {HTMLElement} tab @param {any} view */
function drawColumns(tab, { layers, log_deltas }) {
  const [low, high] = getExponentRange(log_deltas.values);
  tab.style.setProperty("--layers", String(layers.length));
  syncTemplateCopies(
    findElement(".columns", tab),
    findElement("template", tab),
    layers.length,
  ).forEach((column, index) => {
    const { delta, weights, activations, dead, saturated, units } = layers[index];
    const fraction = (Math.log10(delta) - low) / (high - low);
    column.style.setProperty("--layer", getLayerColour(index, layers.length));
    column.style.setProperty("--share", String(fraction > 0 ? Math.min(fraction, 1) : 0));
    setText(findElement(".name", column), getLayerLabel(index + 1, layers.length));
    setText(findElement(".size b", column), formatDecimal(delta));
    drawHistogram(findElement(".weights", column), weights);
    drawHistogram(findElement(".activations", column), activations);
    const inactiveCell = findElement(".stuck", column);
    const key = `drawer.gradients.${dead ? "dead" : "saturated"}`;
    setText(inactiveCell, dead || saturated ? t(key, { count: dead || saturated, units }) : "–");
    inactiveCell.classList.toggle("nonzero", dead + saturated > 0);
  });
  setText(findElement(".verdict", tab), describeGradientFlow(layers));
}

function buildFigure() {
  const view = getView("gradients");
  if (!view) return null;
  const [epochs, rows] = [Array.from(view.epochs.values), toRows(view.log_deltas)];
  const range = getExponentRange(view.log_deltas.values);
  return {
    traces: rows.map((row, index) => ({
      x: epochs,
      y: row.map((power) => (Number.isFinite(power) ? 10 ** power : null)),
      name: getLayerLabel(index + 1, rows.length),
      mode: epochs.length > 1 ? "lines" : "markers",
      line: { color: getLayerColour(index, rows.length), width: 1.6 },
      hovertemplate: "%{fullData.name}: %{y:.1e}<extra></extra>",
    })),
    axisTitles: { yaxis: t("drawer.gradients.rows.size.label") },
    layout: {
      margin: { l: 40, r: 8, t: 8, b: 32 },
      xaxis: {
        title: { text: t("page.epoch"), standoff: 2 },
        range: epochs.length > 1 ? [epochs[0], epochs.at(-1)] : [epochs[0] - 0.4, epochs[0] + 10],
        showgrid: false,
        zeroline: false,
      },
      yaxis: {
        type: "log",
        range,
        dtick: Math.ceil((range[1] - range[0]) / 6),
        exponentformat: "power",
        minexponent: 0,
      },
    },
  };
}

/** @param {HTMLElement} tab */
export default function mount(tab) {
  const getMeasure = mountChipGroup(findElement(".measures", tab), () => chart.refresh());
  const chart = new Chart(findElement(".chart", tab), () =>
    getMeasure() === "z" ? buildPercentileFigure() : buildFigure(),
  );
  subscribeWhileOpen(tab, "gradients", (view) => {
    drawColumns(tab, view);
    recordPercentiles(view);
    chart.refresh();
  });
  findElement(".trials", tab).addEventListener("click", (event) => {
    const name = /** @type {keyof typeof DEMO_VARIANTS} */ (
      findClosest(event, "button")?.dataset.trial
    );
    if (name) session.patch(buildDeepNetworkPatch(DEMO_VARIANTS[name]), { reset: true });
  });
}
