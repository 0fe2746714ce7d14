/** Heatmaps of decision surfaces, unit activations and weight matrices. */

import { drawPixels } from "./canvas.js";
import { traceArgmaxBorders, traceZeroContour } from "./contour.js";
import { getClassColour, getColourRamp, getPalette } from "./palette.js";

/** @import { Box, Tensor } from "../core/types.js" */

// Below full intensity, so that data points contrast with the surface.
const SURFACE_INTENSITY = 0.46 * 255;
const UNIT_INTENSITY = 215;

/**
 * Bilinear resampling from a corner-aligned, bottom-up grid to top-down pixels.
 * @param {ArrayLike<number>} values
 * @param {number} start
 * @param {number} size
 * @param {number} pixels
 */
function resampleGrid(values, start, size, pixels) {
  const resampled = new Float32Array(pixels * pixels);
  const step = (size - 1) / pixels;
  for (let row = 0; row < pixels; row++) {
    const y = (pixels - row - 0.5) * step;
    const yFraction = y - Math.floor(y);
    const rowOffset = start + Math.floor(y) * size;
    for (let column = 0; column < pixels; column++) {
      const x = (column + 0.5) * step;
      const index = rowOffset + Math.floor(x);
      const xFraction = x - Math.floor(x);
      const low = values[index] + (values[index + 1] - values[index]) * xFraction;
      const high =
        values[index + size] + (values[index + size + 1] - values[index + size]) * xFraction;
      resampled[row * pixels + column] = low + (high - low) * yFraction;
    }
  }
  return resampled;
}

/** @param {Uint32Array} pixels @param {ArrayLike<number>} values From -scale to scale. */
function fillDiverging(pixels, values, scale = 1, intensity = 255) {
  const [negative, positive] = [
    getColourRamp(getPalette().negative),
    getColourRamp(getPalette().positive),
  ];
  for (let index = 0; index < pixels.length; index++) {
    const value = values[index] / scale;
    pixels[index] = (value < 0 ? negative : positive)[
      (Math.min(Math.abs(value), 1) * intensity) | 0
    ];
  }
}

/** Per output activation, maps a single output's margin to a confidence in [-1, 1]. */
const CONFIDENCE_FUNCTIONS = {
  sigmoid: (/** @type {number} */ z) => Math.tanh(z / 2),
  tanh: Math.tanh,
  linear: (/** @type {number} */ z) => 2 * z,
  step: (/** @type {number} */ z) => (z >= 0 ? 1 : -1),
};

/** @param {Uint32Array} pixels @param {Float32Array[]} scores @param {boolean} discrete */
function fillClasses(pixels, scores, discrete) {
  const ramps = scores.map((_, index) => getColourRamp(getClassColour(index)));
  for (let index = 0; index < pixels.length; index++) {
    let [bestClass, topScore, secondScore] = [0, -Infinity, -Infinity];
    for (let classIndex = 0; classIndex < scores.length; classIndex++) {
      const score = scores[classIndex][index];
      secondScore = Math.max(secondScore, Math.min(score, topScore));
      if (score > topScore) {
        bestClass = classIndex;
        topScore = score;
      }
    }
    pixels[index] =
      ramps[bestClass][
        ((discrete ? 1 : Math.tanh((topScore - secondScore) / 2)) * SURFACE_INTENSITY) | 0
      ];
  }
}

/**
 * Draw the `field` of the boundary view and, for classification, the decision boundary.
 * @param {CanvasRenderingContext2D} context
 * @param {Tensor} field (outputs, rows, columns)
 * @param {Box} box
 * @param {{task: string, output: string}} layout
 * @param {{discrete?: boolean, lineWidth?: number}} [options]
 */
export function drawSurface(
  context,
  field,
  box,
  { task, output },
  { discrete = false, lineWidth = 1.5 } = {},
) {
  const [outputs, size] = field.shape;
  const pixels = Math.min(Math.ceil(box.width / 16) * (discrete ? 16 : 8), discrete ? 320 : 160);
  const isClassification = task === "classification";
  const isMulticlass = isClassification && outputs > 1;
  const threshold = isClassification && output === "linear" ? 0.5 : 0;
  const margin = new Float32Array(field.values.subarray(0, size * size)).map((z) => z - threshold);
  drawPixels(context, box, pixels, pixels, (image) => {
    if (isMulticlass) {
      const scores = Array.from({ length: outputs }, (_, outputIndex) =>
        resampleGrid(field.values, outputIndex * size * size, size, pixels),
      );
      return fillClasses(image, scores, discrete);
    }
    const resampled = resampleGrid(margin, 0, size, pixels);
    if (discrete || isClassification) {
      const getConfidence =
        CONFIDENCE_FUNCTIONS[discrete ? "step" : /** @type {"tanh"} */ (output)];
      for (let index = 0; index < resampled.length; index++)
        resampled[index] = getConfidence(resampled[index]);
    }
    fillDiverging(image, resampled, 1, SURFACE_INTENSITY);
  });
  if (!isClassification || !lineWidth) return;
  context.beginPath();
  if (isMulticlass) traceArgmaxBorders(context, field, box);
  else traceZeroContour(context, margin, size, box);
  Object.assign(context, { strokeStyle: getPalette().ink, lineWidth, lineCap: "round" });
  context.stroke();
}

/** @param {ArrayLike<number>} values */
export function getMaxAbs(values) {
  let maxAbs = 0;
  for (let index = 0; index < values.length; index++)
    maxAbs = Math.max(maxAbs, Math.abs(values[index]));
  return maxAbs;
}

/**
 * Begin a path through `values`, evenly spaced over the width of `box`.
 * @param {CanvasRenderingContext2D} context
 * @param {ArrayLike<number>} values
 * @param {Box} box
 * @param {(value: number) => number} toCanvasY
 */
export function traceCurve(context, values, box, toCanvasY) {
  context.beginPath();
  for (let index = 0; index < values.length; index++) {
    context.lineTo(box.x + (index / (values.length - 1)) * box.width, toCanvasY(values[index]));
  }
}

/**
 * Draw a unit's output as a heatmap, or as a curve for one input, scaled by max(|values|, 1).
 * @param {CanvasRenderingContext2D} context @param {Tensor} heatmap @param {Box} box
 */
function drawUnit(context, { shape, values }, box) {
  const scale = Math.max(getMaxAbs(values), 1);
  if (shape.length === 2) {
    const pixels = Math.min(shape[0] * 2, 96);
    const resampled = resampleGrid(values, 0, shape[0], pixels);
    drawPixels(context, box, pixels, pixels, (image) =>
      fillDiverging(image, resampled, scale, UNIT_INTENSITY),
    );
    return;
  }
  context.fillStyle = getPalette().neutral;
  context.fillRect(box.x, box.y, box.width, box.height);
  context.fillStyle = getPalette().line;
  context.fillRect(box.x, box.y + box.height / 2 - 0.5, box.width, 1);
  traceCurve(context, values, box, (value) => box.y + box.height * (0.5 - (0.4 * value) / scale));
  Object.assign(context, { strokeStyle: getPalette().ink, lineWidth: 1.5, lineJoin: "round" });
  context.stroke();
}

/**
 * Like `drawUnit`, but a classifier's output unit gets the class colours of the decision surface.
 * @param {CanvasRenderingContext2D} context @param {Tensor} heatmap @param {Box} box
 * @param {{layer: number, unit: number}} item
 * @param {import("../core/types.js").Layout | null} layout
 */
export function drawNetworkUnit(context, heatmap, box, { layer, unit }, layout) {
  const isOutput = layout?.task === "classification" && layer === layout.shapes.length - 1;
  if (!isOutput || heatmap.shape.length !== 2) return drawUnit(context, heatmap, box);
  const pixels = Math.min(heatmap.shape[0] * 2, 96);
  const outputs = resampleGrid(heatmap.values, 0, heatmap.shape[0], pixels);
  // Targets are -1 and 1 for tanh, and 0 and 1 for the other outputs.
  const confidences = layout.output === "tanh" ? outputs : outputs.map((a) => 2 * a - 1);
  drawPixels(context, box, pixels, pixels, (image) => {
    if (layout.shapes[layer][0] === 1) return fillDiverging(image, confidences, 1, UNIT_INTENSITY);
    const ramp = getColourRamp(getClassColour(unit));
    for (const [index, confidence] of confidences.entries())
      image[index] = ramp[(Math.max(Math.min((confidence + 1) / 2, 1), 0) * UNIT_INTENSITY) | 0];
  });
}

/**
 * Draw one cell per value, top row first, coloured by `value / scale`.
 * @param {CanvasRenderingContext2D} context @param {Tensor} matrix @param {Box} box
 */
export function drawMatrix(
  context,
  { shape: [rows, columns], values },
  box,
  scale = getMaxAbs(values) || 1,
) {
  context.imageSmoothingEnabled = false;
  drawPixels(context, box, columns, rows, (image) => fillDiverging(image, values, scale));
  context.imageSmoothingEnabled = true;
}
