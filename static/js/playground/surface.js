/** The Output panel's plot: the decision surface or fitted curve, and the data points. */

import { findElement } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { getDataLabel } from "../core/text.js";
import { drawTicks, PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { drawSurface, traceCurve } from "../drawing/field.js";
import { getClassColour, getPalette } from "../drawing/palette.js";
import { drawPoints, getPointRadius } from "../drawing/points.js";
import { mountLegend } from "./legend.js";
import { mountProbe } from "./surface-probe.js";

const MARGIN = { left: 30, bottom: 17, right: 8, top: 5 };
const [COARSE_GRID_SIZE, FINE_GRID_SIZE, CURVE_POINTS] = [40, 120, 160];
// Request the fine grid after the state has been unchanged for this long.
const REFINE_DELAY_MS = 500;

/** Return the y range of a one-input plot: the range of the targets, padded by 25%. */
function getTargetRange() {
  const points = state["views.points"];
  const targets = points?.train
    ? [...points.train.targets.values, ...points.test.targets.values]
    : [-1, 1];
  const [low, high] = [Math.min(...targets), Math.max(...targets)];
  const padding = (high - low || 1) * 0.25;
  return [low - padding, high + padding];
}

/** @param {HTMLElement} container */
function updatePlotScale(container) {
  const { layout, axes } = state;
  if (!layout) return;
  const { bounds } = layout;
  const isCurve = bounds.length === 1;
  if (!isCurve && axes.some((axis) => !bounds[axis])) return;
  const available = {
    width: container.clientWidth - MARGIN.left - MARGIN.right,
    height: container.clientHeight - MARGIN.top - MARGIN.bottom,
  };
  const side = Math.max(Math.min(available.width, available.height), 1);
  const width = isCurve ? available.width : side;
  const box = {
    x: MARGIN.left + (available.width - width) / 2,
    y: MARGIN.top,
    width,
    height: side,
  };
  store.update({
    surface: isCurve
      ? new PlotScale(box, bounds[0], getTargetRange())
      : new PlotScale(box, bounds[axes[0]], bounds[axes[1]]),
  });
}

/** @param {CanvasRenderingContext2D} context */
function drawField(context) {
  const { surface, layout, discretize, "views.boundary": boundary } = state;
  if (!surface || !layout) return;
  const { box } = surface;
  surface.clip(context);
  context.fillStyle = getPalette().neutral;
  context.fillRect(box.x, box.y, box.width, box.height);
  const field = boundary?.field;
  if (field?.shape.length === 3)
    return drawSurface(context, field, box, layout, { discrete: discretize });
  for (let output = 0; output < (field?.shape[0] ?? 0); output++) {
    const [low, high] = [box.y - 1000, box.y + box.height + 1000];
    traceCurve(context, sliceTensor(field, output).values, box, (value) =>
      Math.min(Math.max(surface.y(value), low), high),
    );
    Object.assign(context, {
      strokeStyle: field.shape[0] > 1 ? getClassColour(output) : getPalette().ink,
      lineWidth: 2.5,
      lineJoin: "round",
    });
    context.stroke();
  }
}

/** @param {CanvasRenderingContext2D} context */
function drawData(context) {
  const { surface, layout, showTest, axes, "views.points": points } = state;
  if (!surface || !layout || !points?.train) return;
  const { box } = surface;
  const isCurve = layout.columns.length === 1;
  const [shift, scale] = (isCurve && layout.target_scaling) || [0, 1];
  const categories = axes.map((axis) => layout.columns[axis]?.categories);
  drawTicks(
    context,
    new PlotScale(
      box,
      surface.xRange,
      surface.yRange.map((value) => value * scale + shift),
    ),
    10,
    categories,
  );
  surface.clip(context);
  const isClassification = layout.task === "classification";
  const style = {
    isClassification,
    radius: getPointRadius(points.train.targets.values.length, box.height),
  };
  drawPoints(context, points.train, surface, {
    ...style,
    outlineColour: isClassification || isCurve ? getPalette().card : getPalette().faint,
  });
  if (showTest)
    drawPoints(context, points.test, surface, { ...style, outlineColour: getPalette().ink });
  const [xLabel, yLabel] = isCurve
    ? [layout.columns[0].name, layout.target_names[0]]
    : axes.map((axis) => layout.columns[axis]?.name ?? "");
  Object.assign(context, {
    font: `italic 12px ${getPalette().font}`,
    fillStyle: getPalette().ink,
    textBaseline: "alphabetic",
  });
  context.fillText(getDataLabel(xLabel), box.x + box.width - 6, box.y + box.height - 6);
  context.textAlign = "left";
  context.fillText(getDataLabel(yLabel), box.x + 6, box.y + 15);
}

function subscribeToViews() {
  let timer = 0;
  const subscribeToBoundary = (/** @type {number} */ size) =>
    session.subscribe("boundary", {
      axes: state.axes,
      size: state.layout?.columns.length === 1 ? CURVE_POINTS : size,
    });
  let previousKey = "";
  const updateSubscriptions = () => {
    // The fine grid's frame also updates `status`; compare values to avoid reverting to the coarse
    // grid.
    const stateKey = JSON.stringify([
      state.playing,
      state.axes,
      state.status?.updates,
      state.status?.train_loss,
    ]);
    if (stateKey === previousKey) return;
    previousKey = stateKey;
    clearTimeout(timer);
    subscribeToBoundary(COARSE_GRID_SIZE);
    session.subscribe("points", { axes: state.axes });
    if (!state.playing && state.status)
      timer = setTimeout(() => subscribeToBoundary(FINE_GRID_SIZE), REFINE_DELAY_MS);
  };
  updateSubscriptions();
  store.watch(["playing", "axes", "status"], updateSubscriptions);
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  const container = findElement(".surface", panel);
  const points = findElement("canvas.points", container, HTMLCanvasElement);
  const field = new Canvas(findElement("canvas.field", container, HTMLCanvasElement), drawField);
  const data = new Canvas(points, drawData);
  mountLegend(panel);
  new ResizeObserver(() => updatePlotScale(container)).observe(container);
  // Only a data change affects the scale, and it always updates "views.points".
  store.watch(["axes", "views.points"], () => updatePlotScale(container));
  store.watch(["surface", "discretize", "views.boundary"], field.refresh);
  store.watch(["surface", "showTest"], data.refresh);
  store.watch(["layout"], () => {
    findElement(".waiting", container).hidden = Boolean(state.layout);
  });
  mountProbe(points);
  subscribeToViews();
}
