/** Data point markers. Each class has both a shape and a colour. */

import { bootData } from "../core/boot.js";
import { h } from "../core/dom.js";
import { Canvas } from "./canvas.js";
import { getClassColour, getDivergingColour, getPalette } from "./palette.js";

/**
 * [vertexCount, rotation, size] per shape; 0 vertices is a circle. With 5 shapes and 8 colours,
 * combinations repeat after 40 classes.
 */
const SHAPES = [
  [4, 0, 1.25],
  [0, 0, 1],
  [3, 0, 1.35],
  [4, 0.5, 1.2],
  [3, 0.5, 1.35],
];

/**
 * Begin a path that outlines the marker of class `label`.
 * @param {CanvasRenderingContext2D} context
 * @param {number} label @param {number} x @param {number} y @param {number} radius
 */
export function traceMarker(context, label, x, y, radius) {
  const [vertexCount, rotation, size] = SHAPES[label % SHAPES.length];
  context.beginPath();
  if (!vertexCount) context.arc(x, y, radius, 0, 2 * Math.PI);
  for (let vertex = 0; vertex < vertexCount; vertex++) {
    const angle = (2 * Math.PI * (vertex + rotation)) / vertexCount;
    context.lineTo(x + radius * size * Math.sin(angle), y - radius * size * Math.cos(angle));
  }
  context.closePath();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} x @param {number} y
 * @param {number} target A class's index, or for regression a value from -1 to 1.
 * @param {{isClassification: boolean, radius: number, outlineColour?: string | null}} look
 */
export function drawPoint(
  context,
  x,
  y,
  target,
  { isClassification, radius, outlineColour = getPalette().card },
) {
  traceMarker(context, isClassification ? target : 1, x, y, radius);
  context.fillStyle = isClassification ? getClassColour(target) : getDivergingColour(target);
  context.fill();
  if (!outlineColour) return;
  Object.assign(context, { strokeStyle: outlineColour, lineWidth: 0.9, lineJoin: "round" });
  context.stroke();
}

/**
 * Return the marker radius, which shrinks as `pointCount` grows and scales with the plot `width`.
 * @param {number} pointCount
 * @param {number} width Of the picture.
 */
export const getPointRadius = (pointCount, width) =>
  Math.max(width / 340, 0.5) *
  (pointCount <= 16 ? 7 : pointCount <= 120 ? 4 : pointCount <= 600 ? 3.1 : 2.4);

/**
 * Draw one split of the points view. With one input, the y coordinate is the target.
 * @param {CanvasRenderingContext2D} context
 * @param {{places: import("../core/types.js").Tensor, targets: import("../core/types.js").Tensor}}
 *   split
 * @param {import("./axes.js").PlotScale} plotScale
 * @param {Parameters<typeof drawPoint>[4]} style
 */
export function drawPoints(context, split, plotScale, style) {
  split.targets.values.forEach((target, index) => {
    const [x, y] = getPointCoordinates(split, index);
    // In 1D regression the y coordinate already encodes the target, so use a single colour.
    const colourValue = split.places.shape[1] === 1 && !style.isClassification ? 1 : target;
    drawPoint(context, plotScale.x(x), plotScale.y(y), colourValue, style);
  });
}

/**
 * Return the data coordinates of the point at `index`.
 * @param {Parameters<typeof drawPoints>[1]} part
 * @param {number} index
 */
export function getPointCoordinates({ places, targets }, index) {
  const { shape, values } = places;
  return shape[1] === 1
    ? [values[index], targets.values[index]]
    : [values[2 * index], values[2 * index + 1]];
}

/** Create a legend marker for class `label`. @param {number} label */
export function createSwatch(label) {
  const canvas = h("canvas", { class: "swatch", width: 28, height: 28 });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  drawPoint(context, 14, 15, label, { isClassification: true, radius: 9.5, outlineColour: null });
  return canvas;
}

/** Create a scatter plot thumbnail of a built-in dataset. @param {string} name */
export function createThumbnail(name) {
  const { x, y, steps, targets, classes, columns } = bootData.datasets[name];
  const canvas = h("canvas", { class: "thumbnail" });
  new Canvas(canvas, (context, width, height) => {
    const style = {
      isClassification: classes > 0,
      radius: width / (x.length <= 16 ? 13 : 34),
      outlineColour: null,
    };
    targets.forEach((target, index) => {
      drawPoint(
        context,
        (x[index] / steps) * width,
        (1 - y[index] / steps) * height,
        classes ? target : columns === 1 ? 1 : 1.6 * target,
        style,
      );
    });
  });
  return canvas;
}
