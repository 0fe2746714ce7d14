/** Pictures of a mixture of experts: the gate's partition, and one expert's surface or curve. */

import { sliceTensor } from "../core/frames.js";
import { state } from "../core/store.js";
import { drawPixels } from "./canvas.js";
import { traceArgmaxBorders } from "./contour.js";
import { drawSurface, traceCurve } from "./field.js";
import { getClassColour, getPalette, parseHexColour } from "./palette.js";
import { drawPoints, getPointRadius } from "./points.js";

/** @import { Box, Layout, Tensor } from "../core/types.js" */
/** @import { PlotScale } from "./axes.js" */

const GATE_OPACITY = 0.6;
const VEIL_OPACITY = 0.8;

/** Experts take the colours that the classes leave unused. @param {number} index */
export const getExpertColour = (index) =>
  getClassColour((state.layout?.classes?.length ?? 2) + index);

/**
 * Paint one translucent pixel for each point of the gate's grid.
 * @param {CanvasRenderingContext2D} context @param {Tensor} gate @param {Box} box
 * @param {(weights: number[]) => number[]} getRgba Maps the gate's outputs to four bytes.
 */
function paintGrid(context, { shape, values }, box, getRgba) {
  const [expertCount, columns] = shape;
  const rows = shape[2] ?? 1;
  drawPixels(context, box, columns, rows, (pixels) => {
    const bytes = new Uint8ClampedArray(pixels.buffer);
    const weights = new Array(expertCount);
    for (let index = 0; index < pixels.length; index++) {
      // The grid's first row is the bottom one.
      const point = (rows - 1 - Math.floor(index / columns)) * columns + (index % columns);
      for (let expert = 0; expert < expertCount; expert++)
        weights[expert] = values[expert * pixels.length + point];
      bytes.set(getRgba(weights), 4 * index);
    }
  });
}

/** @param {CanvasRenderingContext2D} context @param {string} strokeStyle @param {number} lineWidth */
const strokePath = (context, strokeStyle, lineWidth) =>
  Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" }).stroke();

/** @param {CanvasRenderingContext2D} context @param {Tensor} gate @param {PlotScale} plotScale */
export function drawGate(context, gate, { box }) {
  const colours = Array.from({ length: gate.shape[0] }, (_, index) => getExpertColour(index));
  const isCurve = gate.shape.length === 2;
  const channels = colours.map(parseHexColour);
  paintGrid(context, gate, box, (weights) => [
    ...[0, 1, 2].map((channel) =>
      weights.reduce((sum, weight, expert) => sum + weight * channels[expert][channel], 0),
    ),
    255 * GATE_OPACITY * (isCurve ? 0.4 : 1),
  ]);
  if (!isCurve) {
    context.beginPath();
    traceArgmaxBorders(context, gate, box);
    strokePath(context, getPalette().ink, 1.5);
    return;
  }
  const toCanvasY = (/** @type {number} */ weight) => box.y + box.height * (0.92 - 0.84 * weight);
  colours.forEach((colour, expert) => {
    traceCurve(context, sliceTensor(gate, expert).values, box, toCanvasY);
    strokePath(context, colour, 2.5);
  });
}

/**
 * Draw expert `index` with the training points, faded where the gate's output for it is low.
 * @param {CanvasRenderingContext2D} context
 * @param {{gate: Tensor, fields: Tensor[]}} view
 * @param {number} index
 * @param {PlotScale} plotScale
 * @param {Layout} layout
 */
export function drawExpert(context, { gate, fields }, index, plotScale, layout) {
  const [{ box }, field, points] = [plotScale, fields[index], state["views.points"]?.train];
  const isCurve = field.shape.length === 2;
  if (!isCurve) drawSurface(context, field, box, layout);
  if (points)
    drawPoints(context, points, plotScale, {
      isClassification: layout.task === "classification",
      radius: getPointRadius(points.targets.values.length, box.width),
      outlineColour: null,
    });
  for (let output = 0; isCurve && output < field.shape[0]; output++) {
    traceCurve(context, sliceTensor(field, output).values, box, (value) =>
      Math.min(Math.max(plotScale.y(value), -1000), box.height + 1000),
    );
    strokePath(context, getExpertColour(index), 3);
  }
  const veil = parseHexColour(getPalette().card);
  paintGrid(context, gate, box, (weights) => [...veil, 255 * VEIL_OPACITY * (1 - weights[index])]);
}
