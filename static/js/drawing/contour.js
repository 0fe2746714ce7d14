/** Marching squares: adds the borders between the regions of a grid to the current path. */

/** @import { Box } from "../core/types.js" */

const CORNERS = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
];

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Uint8Array} regions `size` rows of `size` region numbers, from the bottom left.
 * @param {number} size
 * @param {Box} box The outer grid points lie on its edges.
 * @param {(from: number, to: number) => number} getCrossingFraction Returns the fraction of the
 *   distance
 *   between two adjacent grid points at which the region changes.
 */
function traceBorders(context, regions, size, box, getCrossingFraction) {
  const [cellWidth, cellHeight] = [box.width / (size - 1), box.height / (size - 1)];
  for (let row = 0; row < size - 1; row++) {
    for (let column = 0; column < size - 1; column++) {
      const index = row * size + column;
      const region = regions[index];
      if (
        regions[index + 1] === region &&
        regions[index + size] === region &&
        regions[index + size + 1] === region
      )
        continue;
      const points = CORNERS.flatMap(([x0, y0], corner) => {
        const [x1, y1] = CORNERS[(corner + 1) % 4];
        const [from, to] = [index + y0 * size + x0, index + y1 * size + x1];
        if (regions[from] === regions[to]) return [];
        const fraction = getCrossingFraction(from, to);
        const [x, y] = [column + x0 + (x1 - x0) * fraction, row + y0 + (y1 - y0) * fraction];
        return [[box.x + x * cellWidth, box.y + box.height - y * cellHeight]];
      });
      // If more than two borders enter a cell, join them at the centroid of their crossings.
      const [x, y] =
        points.length === 2
          ? points.splice(0, 1)[0]
          : [0, 1].map(
              (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length,
            );
      for (const point of points) {
        context.moveTo(x, y);
        context.lineTo(point[0], point[1]);
      }
    }
  }
}

/**
 * Trace the zero contour of a `size` by `size` grid.
 * @param {CanvasRenderingContext2D} context
 * @param {ArrayLike<number>} values
 * @param {number} size
 * @param {Box} box
 */
export function traceZeroContour(context, values, size, box) {
  const signs = new Uint8Array(size * size).map((_, index) => Number(values[index] >= 0));
  traceBorders(context, signs, size, box, (from, to) => values[from] / (values[from] - values[to]));
}

/**
 * Trace the borders at which the argmax over classes changes.
 * @param {CanvasRenderingContext2D} context
 * @param {import("../core/types.js").Tensor} scores (classes, size, size)
 * @param {Box} box
 */
export function traceArgmaxBorders(context, { shape: [classes, size], values }, box) {
  const cellCount = size * size;
  const argmax = new Uint8Array(cellCount);
  for (let classIndex = 1; classIndex < classes; classIndex++) {
    for (let cell = 0; cell < cellCount; cell++) {
      if (values[classIndex * cellCount + cell] > values[argmax[cell] * cellCount + cell])
        argmax[cell] = classIndex;
    }
  }
  traceBorders(context, argmax, size, box, (from, to) => {
    const getMargin = (/** @type {number} */ cell) =>
      values[argmax[from] * cellCount + cell] - values[argmax[to] * cellCount + cell];
    return getMargin(from) / (getMargin(from) - getMargin(to));
  });
}
