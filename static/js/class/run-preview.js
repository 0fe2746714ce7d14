/** Run preview: the decision surface or fitted curve, the data points and the loss curve. */

import { bootData } from "../core/boot.js";
import { h } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { state } from "../core/store.js";
import { PlotScale } from "../drawing/axes.js";
import { drawSurface, getMaxAbs, traceCurve } from "../drawing/field.js";
import { getPalette } from "../drawing/palette.js";
import { createThumbnail, drawPoints, getPointRadius } from "../drawing/points.js";

/** @import { Box, Layout, Tensor } from "../core/types.js" */
/** @typedef {{layout: Layout, points: {places: Tensor, targets: Tensor}}} PreviewScene */

/** @param {PreviewScene} scene @param {Box} box */
function createPlotScale({ layout: { bounds }, points }, box) {
  if (bounds.length > 1) return new PlotScale(box, bounds[0], bounds[1]);
  const [low, high] = [Math.min(...points.targets.values), Math.max(...points.targets.values)];
  const padding = (high - low || 1) / 4;
  return new PlotScale(box, bounds[0], [low - padding, high + padding]);
}

/** @type {WeakMap<object, {key: string, canvas: HTMLCanvasElement}>} */
const pointLayerCache = new WeakMap();

/**
 * Return a cached canvas of the points, shared by all runs on the same data.
 * @param {PreviewScene} scene
 * @param {PlotScale} scale
 */
function getPointLayer({ layout, points }, scale) {
  const { width, height } = scale.box;
  const key = [Math.round(width), Math.round(height), state.theme].join();
  const cached = pointLayerCache.get(points);
  if (cached?.key === key) return cached.canvas;
  const canvas = h("canvas", { width: Math.ceil(2 * width), height: Math.ceil(2 * height) });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(2, 2);
  const radius = getPointRadius(points.targets.values.length, width);
  const isClassification = layout.task === "classification";
  // Below 200 px, an outline would cover the point's fill.
  const outlineColour = isClassification
    ? width < 200
      ? null
      : getPalette().card
    : getPalette().faint;
  drawPoints(context, points, scale, { isClassification, radius, outlineColour });
  pointLayerCache.set(points, { key, canvas });
  return canvas;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} width @param {number} height @param {PreviewScene} scene @param {Tensor} field
 */
export function drawRun(context, width, height, scene, field) {
  const box = { x: 0, y: 0, width, height };
  const [scale, lineWidth] = [createPlotScale(scene, box), 1 + width / 400];
  if (field.shape.length === 3) drawSurface(context, field, box, scene.layout, { lineWidth });
  context.drawImage(getPointLayer(scene, scale), 0, 0, width, height);
  if (field.shape.length === 3) return;
  traceCurve(context, sliceTensor(field, 0).values, box, (value) =>
    Math.min(Math.max(scale.y(value), -height), 2 * height),
  );
  Object.assign(context, { strokeStyle: getPalette().ink, lineWidth: 1.5 * lineWidth });
  context.stroke();
}

/**
 * Draw the loss curve with a y range from 0 to the maximum loss.
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 * @param {Tensor} curve
 */
export function drawLoss(context, box, { values }) {
  const finite = Array.from(values, (loss) => (Number.isFinite(loss) ? loss : 3e38));
  const [maxLoss, bottom] = [getMaxAbs(finite) || 1, box.y + box.height];
  traceCurve(context, finite, box, (loss) => bottom - 1 - (loss / maxLoss) * (box.height - 2));
  Object.assign(context, { strokeStyle: getPalette().muted, lineWidth: 1.25, lineJoin: "round" });
  context.stroke();
  context.lineTo(box.x + box.width, bottom);
  context.lineTo(box.x, bottom);
  context.fillStyle = `${getPalette().muted}1f`;
  context.fill();
}

/** @param {string | null | undefined} name */
export const renderDatasetThumbnail = (name) =>
  name && name in bootData.datasets ? createThumbnail(name) : h("span", { class: "thumbnail" });
