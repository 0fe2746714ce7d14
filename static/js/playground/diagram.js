/** Draws the network diagram: weighted edges, unit heatmaps and biases. */

import { sliceTensor } from "../core/frames.js";
import { state } from "../core/store.js";
import { formatDecimal } from "../core/text.js";
import { drawMatrix, drawNetworkUnit } from "../drawing/field.js";
import { getPalette, getSignColour } from "../drawing/palette.js";
import { BIAS_LABEL_HEIGHT } from "./geometry.js";

/** @import { Box, NetworkItem, Tensor } from "../core/types.js" */
/** @import { DiagramGeometry } from "./geometry.js" */

/**
 * Return the weight matrix of `layer`, or undefined if the view's shape is stale.
 * @param {DiagramGeometry} geometry
 * @param {number} layer
 */
function getWeightMatrix({ sizes }, layer) {
  const entry = state["views.weights"]?.layers?.[layer - 1];
  /** @type {Tensor | undefined} */
  const matrix = entry && sliceTensor(entry.matrix, 0);
  const [rowStride, columnStride] = entry?.strides ?? [];
  const matchesShape =
    matrix?.shape[0] === Math.ceil(sizes[layer] / rowStride) &&
    matrix.shape[1] === Math.ceil(sizes[layer - 1] / columnStride) + 1;
  return matchesShape ? matrix : undefined;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {DiagramGeometry} geometry
 * @param {number} layer
 * @param {Tensor} matrix
 * @param {NetworkItem | null} focusedItem
 */
function drawEdges(context, geometry, layer, { shape: [units, columns], values }, focusedItem) {
  const maxLineWidth = Math.min(geometry.unitSize / 7, 5.5) * (units * columns > 40 ? 0.75 : 1);
  for (let unit = 0; unit < units; unit++) {
    for (let source = 0; source < columns - 1; source++) {
      const weight = values[unit * columns + source];
      const strength = Math.tanh(Math.abs(weight) / 1.6);
      const isHighlighted =
        focusedItem &&
        ((focusedItem.layer === layer &&
          focusedItem.unit === unit &&
          (focusedItem.source ?? source) === source) ||
          (focusedItem.source === undefined &&
            focusedItem.layer === layer - 1 &&
            focusedItem.unit === source));
      context.globalAlpha = isHighlighted ? 1 : (0.22 + 0.66 * strength) * (focusedItem ? 0.3 : 1);
      context.strokeStyle = weight === 0 ? getPalette().faint : getSignColour(weight);
      context.lineWidth = (isHighlighted ? 1.4 : 0.7) + maxLineWidth * strength;
      geometry.traceEdge(context, layer, unit, source);
      context.stroke();
    }
  }
  context.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {DiagramGeometry} geometry
 * @param {number} layer
 * @param {Tensor} matrix
 */
function drawWeightMatrix(context, geometry, layer, matrix) {
  const box = geometry.getMatrixBox(layer);
  const [sourceBox, targetBox] = [geometry.getColumnBox(layer - 1), geometry.getColumnBox(layer)];
  context.beginPath();
  context.moveTo(sourceBox.x + sourceBox.width, sourceBox.y);
  context.lineTo(targetBox.x, targetBox.y);
  context.lineTo(targetBox.x, targetBox.y + targetBox.height);
  context.lineTo(sourceBox.x + sourceBox.width, sourceBox.y + sourceBox.height);
  context.fillStyle = getPalette().neutral;
  context.fill();
  drawMatrix(context, matrix, box);
  strokeBox(context, box, getPalette().faint, 0);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 * @param {string} colour
 * @param {number} radius
 */
function strokeBox(context, box, colour, radius, lineWidth = 1) {
  context.beginPath();
  context.roundRect(box.x, box.y, box.width, box.height, radius);
  Object.assign(context, { strokeStyle: colour, lineWidth });
  context.stroke();
}

/**
 * Draw `bias` as a bar, with a numeric label if there is enough space.
 * @param {CanvasRenderingContext2D} context
 * @param {DiagramGeometry} geometry
 * @param {Box} box
 * @param {number} bias
 */
function drawBias(context, { pitch, unitSize, spacing }, box, bias) {
  const [centreX, top] = [box.x + box.width / 2, box.y + box.height];
  const length = (Math.tanh(bias / 1.6) * box.width) / 2;
  context.fillStyle = getPalette().line;
  context.fillRect(box.x, top + 2, box.width, 3);
  context.fillStyle = getSignColour(bias);
  context.fillRect(centreX, top + 2, length, 3);
  if (pitch - unitSize < BIAS_LABEL_HEIGHT || spacing < 56) return;
  context.fillStyle = getPalette().muted;
  context.fillText(formatDecimal(Math.abs(bias) < 0.01 ? 0 : bias, 2), centreX, top + 15);
}

/** @param {CanvasRenderingContext2D} context @param {DiagramGeometry} geometry */
function drawShortcuts(context, geometry) {
  Object.assign(context, { strokeStyle: getPalette().muted, lineWidth: 1.25 });
  context.setLineDash([4, 3]);
  state.spec?.network.hidden.forEach(({ shortcut }, index) => {
    if (!shortcut) return;
    const [from, to] = [
      geometry.getColumnBox(index + 1 - shortcut),
      geometry.getColumnBox(index + 1),
    ];
    const [x0, x1] = [from.x + from.width / 2, to.x + to.width / 2];
    const controlY = Math.min(from.y, to.y) - 18;
    context.beginPath();
    context.moveTo(x0 + 3, from.y);
    context.bezierCurveTo(x0 + 3, controlY, x1 - 3, controlY, x1 - 3, to.y);
    context.stroke();
  });
  context.setLineDash([]);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {DiagramGeometry} geometry
 * @param {NetworkItem | null} focusedItem
 */
export function drawDiagram(context, geometry, focusedItem) {
  const { sizes } = geometry;
  const colours = getPalette();
  const matrices = sizes.map((_, layer) => getWeightMatrix(geometry, layer));
  matrices.forEach((matrix, layer) => {
    if (matrix && geometry.hasMatrix(layer)) drawWeightMatrix(context, geometry, layer, matrix);
    else if (matrix) drawEdges(context, geometry, layer, matrix, focusedItem);
  });
  drawShortcuts(context, geometry);

  const heatmaps = state["views.units"]?.pictures;
  const drawnUnitCount = sizes.reduce(
    (sum, size, layer) => sum + (geometry.isWide(layer) ? 0 : size),
    0,
  );
  let heatmapIndex = 0;
  context.font = `10px ${colours.font}`;
  context.textAlign = "center";
  sizes.forEach((size, layer) => {
    if (geometry.isWide(layer)) {
      const bar = geometry.getColumnBox(layer);
      context.fillStyle = colours.card;
      context.fillRect(bar.x, bar.y, bar.width, bar.height);
      context.fillStyle = colours.faint;
      const step = Math.max(bar.height / size, 4);
      for (let y = step; y < bar.height - 1; y += step)
        context.fillRect(bar.x, bar.y + y, bar.width, 0.75);
      strokeBox(context, bar, colours.muted, 2);
      return;
    }
    for (let unit = 0; unit < size; unit++) {
      const box = geometry.getUnitBox(layer, unit);
      if (heatmaps?.shape[0] === drawnUnitCount)
        drawNetworkUnit(
          context,
          sliceTensor(heatmaps, heatmapIndex++),
          box,
          { layer, unit },
          state.layout,
        );
      const isHighlighted = focusedItem?.layer === layer && focusedItem.unit === unit;
      strokeBox(
        context,
        box,
        isHighlighted ? colours.accent : colours.muted,
        2,
        isHighlighted ? 2.5 : 1,
      );
      const matrix = matrices[layer];
      if (matrix?.shape[0] === size)
        drawBias(context, geometry, box, matrix.values[(unit + 1) * matrix.shape[1] - 1]);
    }
  });
}
