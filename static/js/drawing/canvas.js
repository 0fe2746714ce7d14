/** A canvas that tracks its layout size and is drawn in CSS pixels. */

import { getZoomFactor } from "../core/dom.js";
import { scheduleRender, store } from "../core/store.js";

// Higher ratios are expensive on phones and make no visible difference.
const MAX_PIXEL_RATIO = 2;

/** @type {WeakMap<HTMLCanvasElement, (minPixelRatio?: number) => void>} */
const paintCallbacks = new WeakMap();

/**
 * Repaint synchronously with a pixel ratio of at least `minPixelRatio`, if given.
 * @param {HTMLCanvasElement} element @param {number} [minPixelRatio]
 */
export const repaintCanvas = (element, minPixelRatio) =>
  paintCallbacks.get(element)?.(minPixelRatio);

export class Canvas {
  width = 0;
  height = 0;

  /**
   * @param {HTMLCanvasElement} element Sized by the style sheet.
   * @param {(context: CanvasRenderingContext2D, width: number, height: number) => void} draw
   *   Called on a cleared canvas after `refresh`, a resize or a change of theme.
   */
  constructor(element, draw) {
    const context = /** @type {CanvasRenderingContext2D} */ (element.getContext("2d"));
    const paint = (minPixelRatio = 0) => {
      if (!this.width || !this.height) return;
      const defaultRatio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO) * getZoomFactor(element);
      const ratio = Math.max(defaultRatio, minPixelRatio);
      const [width, height] = [this.width, this.height].map((dimension) =>
        Math.round(dimension * ratio),
      );
      if (element.width !== width || element.height !== height)
        Object.assign(element, { width, height });
      context.setTransform(ratio, 0, 0, ratio, 0, 0);
      context.clearRect(0, 0, this.width, this.height);
      context.save();
      draw(context, this.width, this.height);
      context.restore();
    };
    paintCallbacks.set(element, paint);
    this.refresh = () => scheduleRender(paint);
    const observer = new ResizeObserver(([{ contentRect }]) => {
      this.width = contentRect.width;
      this.height = contentRect.height;
      paint();
    });
    observer.observe(element);
    const unwatch = store.watch(["theme"], this.refresh);
    /** Remove the observers. Call it when the canvas is removed from the DOM. */
    this.dispose = () => {
      observer.disconnect();
      unwatch();
    };
  }
}

/** @type {Map<string, {context: CanvasRenderingContext2D, image: ImageData}>} */
const offscreenBuffers = new Map();

/**
 * Fill a `columns` by `rows` image with `fillPixels`, top row first, and scale it to `box`.
 * @param {CanvasRenderingContext2D} context
 * @param {import("../core/types.js").Box} box
 * @param {number} columns
 * @param {number} rows
 * @param {(pixels: Uint32Array) => void} fillPixels
 */
export function drawPixels(context, box, columns, rows, fillPixels) {
  const key = `${columns}x${rows}`;
  let buffer = offscreenBuffers.get(key);
  if (!buffer) {
    const canvas = Object.assign(document.createElement("canvas"), {
      width: columns,
      height: rows,
    });
    const bufferContext = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    buffer = { context: bufferContext, image: bufferContext.createImageData(columns, rows) };
    offscreenBuffers.set(key, buffer);
  }
  fillPixels(new Uint32Array(buffer.image.data.buffer));
  buffer.context.putImageData(buffer.image, 0, 0);
  context.drawImage(buffer.context.canvas, box.x, box.y, box.width, box.height);
}
