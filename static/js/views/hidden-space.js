/** The Hidden space tab: the data points and input grid in each layer's activation space. */

import { findElement, runWhileVisible, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { state } from "../core/store.js";
import { formatDecimal, formatPercent, t } from "../core/text.js";
import { drawTicks, PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { getPalette } from "../drawing/palette.js";
import { drawPoint, getPointRadius } from "../drawing/points.js";
import {
  getLayerLabel,
  getView,
  mountChipGroup,
  subscribeWhileOpen,
  syncTemplateCopies,
} from "./tab.js";

/** @import { Box, Tensor } from "../core/types.js" */

const MARGIN = { left: 24, bottom: 16 };
const INVERSE_GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;
// The log10 range of the scatter ratio bar.
const BAR_RANGE = [-2, 2];

/**
 * Return an equal-aspect scale that contains the points and the grid.
 * @param {any} layer
 * @param {Box} box
 */
function fitPlotScale({ points, grid }, box) {
  const range = [0, 1].map((axis) => {
    const values = [...sliceTensor(points, axis).values, ...sliceTensor(grid, axis).values];
    return [Math.min(...values), Math.max(...values)];
  });
  const halfSpan = 0.55 * Math.max(...range.map(([low, high]) => high - low)) || 1;
  const [xRange, yRange] = range.map(([low, high]) =>
    [-halfSpan, halfSpan].map((bound) => (low + high) / 2 + bound),
  );
  return new PlotScale(box, xRange, yRange);
}

/** @param {CanvasRenderingContext2D} context @param {Tensor} grid @param {PlotScale} plotScale */
function drawGrid(context, grid, plotScale) {
  const [x, y] = [sliceTensor(grid, 0).values, sliceTensor(grid, 1).values];
  const size = grid.shape[1];
  const traceGridLine = (/** @type {number} */ start, /** @type {number} */ step) => {
    context.moveTo(plotScale.x(x[start]), plotScale.y(y[start]));
    for (let index = 1; index < size; index++)
      context.lineTo(plotScale.x(x[start + index * step]), plotScale.y(y[start + index * step]));
  };
  context.beginPath();
  if (grid.shape.length === 2) traceGridLine(0, 1);
  else {
    for (let line = 0; line < size; line += 2) {
      traceGridLine(line * size, 1);
      traceGridLine(line, size);
    }
  }
  Object.assign(context, { strokeStyle: getPalette().faint, lineWidth: 0.7, lineJoin: "round" });
  context.stroke();
}

/** @param {CanvasRenderingContext2D} context @param {number} width @param {number} index */
function drawLayer(context, width, index) {
  const view = getView("hidden_space");
  const layer = view?.layers[index];
  if (!layer) return;
  const side = width - MARGIN.left;
  const plotScale = fitPlotScale(layer, { x: MARGIN.left, y: 0, width: side, height: side });
  const { units, centre } = layer;
  if (units === 1 || units === 2) {
    const [xRange, yRange] = [plotScale.xRange, plotScale.yRange].map((range, axis) =>
      range.map((bound) => bound + centre[axis]),
    );
    drawTicks(context, new PlotScale(plotScale.box, xRange, units === 2 ? yRange : [0, 0]));
  }
  plotScale.clip(context);
  context.fillStyle = getPalette().neutral;
  context.fill();
  if (units > 1) drawGrid(context, layer.grid, plotScale);
  const [x, y] = [sliceTensor(layer.points, 0).values, sliceTensor(layer.points, 1).values];
  const isClassification = state.layout?.task === "classification";
  const radius = 1.2 * getPointRadius(x.length, side);
  const style = {
    isClassification,
    radius,
    outlineColour: isClassification ? null : getPalette().faint,
  };
  x.forEach((dataX, point) => {
    // A single unit has no y axis, so spread its points with a low-discrepancy sequence.
    const canvasY =
      units > 1
        ? plotScale.y(y[point])
        : side * (0.15 + 0.7 * ((point * INVERSE_GOLDEN_RATIO + 0.5) % 1));
    drawPoint(context, plotScale.x(dataX), canvasY, view.targets.values[point], style);
  });
}

/** @param {HTMLElement} figure @param {number} index */
function mountLayerCanvas(figure, index) {
  let isVisible = false;
  const canvas = new Canvas(
    findElement("canvas", figure, HTMLCanvasElement),
    (context, width) => isVisible && drawLayer(context, width, index),
  );
  const observer = runWhileVisible(figure, () => {
    isVisible = true;
    canvas.refresh();
    return () => {
      isVisible = false;
    };
  });
  const dispose = () => {
    canvas.dispose();
    observer.disconnect();
  };
  return { refresh: canvas.refresh, dispose };
}

/** @param {HTMLElement} figure @param {any} layer @param {string} name */
function renderCaption(figure, { units, variance_shown, scatter_ratio }, name) {
  const kind = units > 2 ? "projected" : units === 1 ? "one_unit" : "units";
  setText(findElement(".name", figure), name);
  setText(
    findElement(".width", figure),
    t(`drawer.hidden.${kind}`, { units, share: formatPercent(variance_shown ?? 1, 0) }),
  );
  findElement("canvas", figure).setAttribute("aria-label", t("drawer.hidden.picture", { name }));
  setText(
    findElement(".ratio b", figure),
    formatDecimal(scatter_ratio, scatter_ratio < 0.1 ? 3 : 2),
  );
  const fraction = (Math.log10(scatter_ratio) - BAR_RANGE[0]) / (BAR_RANGE[1] - BAR_RANGE[0]);
  figure.style.setProperty("--share", String(fraction > 0 ? Math.min(fraction, 1) : 0));
  findElement(".ratio", figure).hidden = state.layout?.task !== "classification";
}

/** @param {HTMLElement} tab */
export default function mount(tab) {
  /** @type {ReturnType<typeof mountLayerCanvas>[]} */
  const layerCanvases = [];
  const renderView = (/** @type {{layers: any[]}} */ { layers }) => {
    for (const removed of layerCanvases.splice(layers.length)) removed.dispose();
    syncTemplateCopies(
      findElement(".strip", tab),
      findElement("template", tab),
      layers.length,
    ).forEach((figure, index) => {
      renderCaption(figure, layers[index], getLayerLabel(index, layers.length - 1));
      layerCanvases[index] ??= mountLayerCanvas(figure, index);
      layerCanvases[index].refresh();
    });
  };
  const getProjection = mountChipGroup(findElement(".projection", tab), () => updateSubscription());
  const updateSubscription = subscribeWhileOpen(tab, "hidden_space", renderView, () => ({
    axes: state.axes,
    projection: getProjection(),
  }));
}
