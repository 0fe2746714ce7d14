/** Layout and hit testing of the network diagram. */

/** @import { Box, NetworkItem } from "../core/types.js" */

/** A layer with more units is drawn as one bar, and its weights as a matrix. */
export const MAX_DRAWN_UNITS = 10;
/** Wide enough for a layer's two buttons and its unit count; a finger needs larger buttons. */
export const MIN_COLUMN_WIDTH = matchMedia("(pointer: coarse)").matches ? 68 : 48;
const MAX_UNIT_SIZE = 46;
/** Height of the bias label. Reserved only if units remain at least MIN_LABELLED_UNIT_SIZE. */
export const BIAS_LABEL_HEIGHT = 20;
const MIN_LABELLED_UNIT_SIZE = 28;

export class DiagramGeometry {
  /**
   * @param {number[]} sizes The number of units in each layer, from the input.
   * @param {Box} box The area available for units, excluding labels and headers.
   */
  constructor(sizes, box) {
    this.sizes = sizes;
    this.box = box;
    const maxUnitCount = Math.max(...sizes.filter((size) => size <= MAX_DRAWN_UNITS), 1);
    const gapCount = sizes.length - 1;
    /** Vertical distance between the tops of adjacent units. */
    this.pitch = Math.min(box.height / maxUnitCount, 78);
    const labelledSize = this.pitch - BIAS_LABEL_HEIGHT;
    const maxHeight = Math.min(
      this.pitch * 0.68,
      labelledSize < MIN_LABELLED_UNIT_SIZE ? Infinity : labelledSize,
    );
    this.unitSize = Math.floor(
      Math.max(Math.min(maxHeight, MAX_UNIT_SIZE, (box.width / (gapCount + 0.5)) * 0.48), 10),
    );
    /** Horizontal distance between the centres of adjacent layers. */
    this.spacing = (box.width - this.unitSize) / gapCount;
  }

  /** @param {number} layer */
  isWide(layer) {
    return this.sizes[layer] > MAX_DRAWN_UNITS;
  }

  /** Whether a layer's incoming weights are drawn as a matrix. @param {number} layer */
  hasMatrix(layer) {
    return this.isWide(layer) || this.isWide(layer - 1);
  }

  /** @param {number} layer */
  getCentreX(layer) {
    return this.box.x + this.unitSize / 2 + layer * this.spacing;
  }

  /** Return the bounding box of `layer`. @param {number} layer @returns {Box} */
  getColumnBox(layer) {
    const isWideLayer = this.isWide(layer);
    const width = isWideLayer ? Math.min(this.unitSize, 14) : this.unitSize;
    const height = isWideLayer
      ? Math.min(this.box.height * 0.86, 340)
      : (this.sizes[layer] - 1) * this.pitch + this.unitSize;
    return {
      x: this.getCentreX(layer) - width / 2,
      y: this.box.y + (this.box.height - height) / 2 - 4,
      width,
      height,
    };
  }

  /**
   * Return the box of `unit`: a square, or a slice of a wide layer's bar.
   * @param {number} layer
   * @param {number} unit
   * @returns {Box}
   */
  getUnitBox(layer, unit) {
    const column = this.getColumnBox(layer);
    const sliceHeight = column.height / this.sizes[layer];
    return this.isWide(layer)
      ? { ...column, y: column.y + unit * sliceHeight, height: sliceHeight }
      : { ...column, y: column.y + unit * this.pitch, height: this.unitSize };
  }

  /**
   * Return the box of the weight matrix of `layer`, which has one row per unit.
   * @param {number} layer
   * @returns {Box}
   */
  getMatrixBox(layer) {
    const [sourceBox, targetBox] = [this.getColumnBox(layer - 1), this.getColumnBox(layer)];
    const gapWidth = targetBox.x - sourceBox.x - sourceBox.width;
    const width = Math.min(gapWidth - 8, 150, 14 * (this.sizes[layer - 1] + 1));
    const height = Math.min(Math.max(width, 190), 14 * this.sizes[layer], this.box.height * 0.6);
    return {
      x: targetBox.x - (gapWidth + width) / 2,
      y: targetBox.y + (targetBox.height - height) / 2,
      width,
      height,
    };
  }

  /**
   * Return the point at Bézier parameter `fraction` on the edge from `source` to `unit`.
   * @param {number} layer @param {number} unit @param {number} source @param {number} fraction
   */
  getEdgePoint(layer, unit, source, fraction) {
    const [x0, y0, x1, y1] = this.getEdgeEndpoints(layer, unit, source);
    const complement = 1 - fraction;
    return {
      x: x0 + (x1 - x0) * (1.5 * fraction * complement + fraction ** 3),
      y: y0 + (y1 - y0) * fraction * fraction * (3 - 2 * fraction),
    };
  }

  /** @param {number} layer @param {number} unit @param {number} source */
  getEdgeEndpoints(layer, unit, source) {
    const [from, to] = [this.getUnitBox(layer - 1, source), this.getUnitBox(layer, unit)];
    return [from.x + from.width, from.y + from.height / 2, to.x, to.y + to.height / 2];
  }

  /**
   * Begin a path along the edge from `source` to `unit`.
   * @param {CanvasRenderingContext2D} context
   * @param {number} layer
   * @param {number} unit
   * @param {number} source
   */
  traceEdge(context, layer, unit, source) {
    const [x0, y0, x1, y1] = this.getEdgeEndpoints(layer, unit, source);
    context.beginPath();
    context.moveTo(x0, y0);
    context.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
  }

  /**
   * Return the unit, edge or matrix cell at `position`.
   * @param {{x: number, y: number}} position
   * @param {number} tolerance Maximum distance from an edge, in pixels.
   * @returns {NetworkItem | null}
   */
  hitTest({ x, y }, tolerance) {
    const isInside = (/** @type {Box} */ box, bottomPadding = 0) =>
      x >= box.x && x <= box.x + box.width && y >= box.y && y < box.y + box.height + bottomPadding;
    const nearestLayer = Math.round((x - this.getCentreX(0)) / this.spacing);
    // A unit's hit area includes the bias label below it.
    const gap = this.isWide(nearestLayer) ? 0 : this.pitch - this.unitSize;
    if (this.sizes[nearestLayer] && isInside(this.getColumnBox(nearestLayer), gap)) {
      const { y: top, height } = this.getColumnBox(nearestLayer);
      return {
        layer: nearestLayer,
        unit: Math.floor(((y - top) / (height + gap)) * this.sizes[nearestLayer]),
      };
    }
    const layer = Math.ceil((x - this.getCentreX(0)) / this.spacing);
    if (!(layer >= 1 && layer < this.sizes.length)) return null;
    const [units, sources] = [this.sizes[layer], this.sizes[layer - 1]];
    if (this.hasMatrix(layer)) {
      const box = this.getMatrixBox(layer);
      if (!isInside(box)) return null;
      const unit = Math.floor(((y - box.y) / box.height) * units);
      const source = Math.floor(((x - box.x) / box.width) * (sources + 1));
      return source < sources ? { layer, unit, source } : { layer, unit };
    }
    let [minDistance, nearestEdge] = [tolerance, /** @type {NetworkItem | null} */ (null)];
    for (let unit = 0; unit < units; unit++) {
      for (let source = 0; source < sources; source++) {
        for (let step = 0; step <= 60; step++) {
          const point = this.getEdgePoint(layer, unit, source, step / 60);
          const distance = Math.hypot(point.x - x, point.y - y);
          if (distance < minDistance)
            [minDistance, nearestEdge] = [distance, { layer, unit, source }];
        }
      }
    }
    return nearestEdge;
  }
}
