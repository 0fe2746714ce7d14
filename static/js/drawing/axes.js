/** Mapping between data and canvas coordinates, and axis ticks. */

import { formatSignificant } from "../core/text.js";
import { getPalette } from "./palette.js";

export class PlotScale {
  /**
   * @param {import("../core/types.js").Box} box
   * @param {number[]} xRange The values at the left and right edges.
   * @param {number[]} yRange The values at the bottom and top edges.
   */
  constructor(box, xRange, yRange) {
    this.box = box;
    this.xRange = xRange;
    this.yRange = yRange;
  }

  /** @param {number} value */
  x(value) {
    const { box, xRange } = this;
    return box.x + ((value - xRange[0]) / (xRange[1] - xRange[0])) * box.width;
  }

  /** @param {number} value */
  y(value) {
    const { box, yRange } = this;
    return box.y + ((yRange[1] - value) / (yRange[1] - yRange[0])) * box.height;
  }

  /** Convert a canvas position to data coordinates. @param {{x: number, y: number}} position */
  toDataCoordinates({ x, y }) {
    const { box, xRange, yRange } = this;
    return [
      xRange[0] + ((x - box.x) / box.width) * (xRange[1] - xRange[0]),
      yRange[1] - ((y - box.y) / box.height) * (yRange[1] - yRange[0]),
    ];
  }

  /** @param {{x: number, y: number}} position */
  contains({ x, y }) {
    const { box } = this;
    return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
  }

  /** @param {CanvasRenderingContext2D} context */
  clip(context) {
    context.beginPath();
    context.roundRect(this.box.x, this.box.y, this.box.width, this.box.height, 6);
    context.clip();
  }
}

/**
 * Return about `targetCount` tick values, with a step of 1, 2 or 5 times a power of ten.
 * @param {number[]} range
 */
export function computeTicks([low, high], targetCount = 5) {
  const rawStep = (high - low) / targetCount;
  const power = 10 ** Math.floor(Math.log10(rawStep));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power * 1.3 >= rawStep) ?? 10);
  const firstIndex = Math.ceil(low / step);
  const length = Math.min(Math.floor(high / step) - firstIndex + 1 || 0, 3 * targetCount);
  return Array.from({ length }, (_, index) => (firstIndex + index) * step);
}

/**
 * Draw tick labels below and to the left of the plot area.
 * @param {CanvasRenderingContext2D} context
 * @param {PlotScale} plotScale
 * @param {(string[] | null | undefined)[]} [categoryLabels] Per axis, the labels of a categorical
 *   column.
 */
export function drawTicks(context, plotScale, fontSize = 10, categoryLabels = []) {
  const { x, y, width, height } = plotScale.box;
  const [xTicks, yTicks] = [plotScale.xRange, plotScale.yRange].map((range, axis) =>
    computeTicks(range).flatMap((value) => {
      const text = categoryLabels[axis] ? categoryLabels[axis][value] : formatSignificant(value, 5);
      return text ? { value, text } : [];
    }),
  );
  context.font = `${fontSize}px ${getPalette().font}`;
  context.fillStyle = getPalette().muted;
  context.textAlign = "center";
  context.textBaseline = "top";
  for (const { value, text } of xTicks)
    context.fillText(text, plotScale.x(value), y + height + 4, width / xTicks.length);
  context.textAlign = "right";
  context.textBaseline = "middle";
  for (const { value, text } of yTicks) context.fillText(text, x - 4, plotScale.y(value), x - 4);
}
