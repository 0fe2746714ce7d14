/** The Bayes tab: the optimal boundary and error rate versus the network's, and calibration. */

import { findElement, findElements, setText } from "../core/dom.js";
import { toRows } from "../core/frames.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { formatPercent, t } from "../core/text.js";
import { PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { drawSurface } from "../drawing/field.js";
import { getPalette } from "../drawing/palette.js";
import { Chart } from "../drawing/plotly.js";
import { getView, subscribeWhileOpen } from "./tab.js";

const OVERLAPPING_DATA_PATCH = { data: { name: "moons", noise: 0.5, samples: 1000 } };
// Below this Bayes error rate, the classes are treated as separable.
const SEPARABLE_ERROR_THRESHOLD = 0.002;

/** @param {CanvasRenderingContext2D} context @param {PlotScale | null} plotScale */
function drawBoundary(context, plotScale) {
  const view = getView("bayes");
  if (!view || !plotScale) return;
  const [xAxis, yAxis] = state.axes;
  plotScale.clip(context);
  context.beginPath();
  for (const segment of toRows(view.boundary)) {
    context.moveTo(plotScale.x(segment[xAxis]), plotScale.y(segment[yAxis]));
    context.lineTo(plotScale.x(segment[2 + xAxis]), plotScale.y(segment[2 + yAxis]));
  }
  context.lineCap = "round";
  Object.assign(context, { strokeStyle: getPalette().card, lineWidth: 5 }).stroke();
  Object.assign(context, { strokeStyle: getPalette().accent, lineWidth: 2.5 }).stroke();
}

/** @param {CanvasRenderingContext2D} context @param {number} width @param {number} height */
function drawComparison(context, width, height) {
  const { layout, surface, "views.boundary": boundary } = state;
  if (!layout || !surface || boundary?.field?.shape.length !== 3) return;
  const plotScale = new PlotScale({ x: 0, y: 0, width, height }, surface.xRange, surface.yRange);
  plotScale.clip(context);
  drawSurface(context, boundary.field, plotScale.box, layout);
  drawBoundary(context, plotScale);
}

function buildCalibrationFigure() {
  const view = getView("bayes");
  if (!view) return null;
  const { accent, faint, ink } = getPalette();
  const buildTrace = (/** @type {any} */ { predicted, actual }) => ({
    x: Array.from(predicted.values),
    y: Array.from(actual.values),
    hovertemplate: `${t("drawer.bayes.reading", { said: "%{x:.0%}", actual: "%{y:.0%}" })}<extra></extra>`,
  });
  const counts = Array.from(view.observed.counts.values);
  const maxCount = Math.max(...counts);
  const buildAxis = (/** @type {string} */ name) => ({
    title: { text: t(`drawer.bayes.${name}`), standoff: 4 },
    range: [-0.05, 1.05],
    dtick: 0.5,
    tickformat: ".0%",
  });
  return {
    traces: [
      {
        x: [0, 1],
        y: [0, 1],
        name: t("drawer.bayes.perfect"),
        mode: "lines",
        line: { color: accent, width: 1.5 },
        hoverinfo: "skip",
      },
      {
        ...buildTrace(view.observed),
        name: t(`drawer.bayes.on_${view.observed_on}`),
        mode: "markers",
        marker: { color: faint, size: counts.map((count) => 5 + 11 * Math.sqrt(count / maxCount)) },
      },
      {
        ...buildTrace(view.calibration),
        name: t("drawer.bayes.network"),
        mode: "lines+markers",
        line: { color: ink, width: 1.5 },
        marker: { size: 5 },
      },
    ],
    layout: {
      margin: { l: 52, r: 10, t: 4, b: 36 },
      showlegend: true,
      legend: {
        x: 0.03,
        y: 0.97,
        bgcolor: "transparent",
        itemclick: false,
        itemdoubleclick: false,
      },
      xaxis: buildAxis("said"),
      yaxis: buildAxis("actual"),
    },
  };
}

/** @param {HTMLElement} tab @param {any} view */
function renderErrorRates(tab, view) {
  const scale = Math.max(view.network_error, 0.1);
  for (const row of findElements("[data-rate]", tab)) {
    const rate = view[`${row.dataset.rate}_error`];
    setText(findElement("b", row), formatPercent(rate));
    row.style.setProperty("--share", String(rate / scale));
  }
  const isSeparable = view.bayes_error < SEPARABLE_ERROR_THRESHOLD;
  setText(
    findElement(".about", tab),
    t(`drawer.bayes.${isSeparable ? "clean" : "gap"}`, {
      gap: (100 * view.posterior_gap).toFixed(1),
    }),
  );
  findElement(".rates .overlap", tab).hidden = !isSeparable;
}

/** @param {HTMLElement} tab */
export default function mount(tab) {
  const chart = new Chart(findElement(".chart", tab), buildCalibrationFigure);
  const comparisonCanvas = new Canvas(
    findElement("canvas", tab, HTMLCanvasElement),
    drawComparison,
  );
  const overlay = new Canvas(
    findElement("#bayes-overlay", document, HTMLCanvasElement),
    (context) => drawBoundary(context, state.drawer === tab.id ? state.surface : null),
  );
  subscribeWhileOpen(tab, "bayes", (view) => {
    renderErrorRates(tab, view);
    chart.refresh();
  });
  store.watch(["views.bayes", "views.boundary", "surface"], comparisonCanvas.refresh);
  store.watch(["views.bayes", "surface", "drawer"], overlay.refresh);
  for (const button of findElements(".overlap", tab))
    button.addEventListener("click", () => session.patch(OVERLAPPING_DATA_PATCH, { reset: true }));
}
