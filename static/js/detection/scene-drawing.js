/** Draws a scene and its boxes on a square canvas. Coordinates are in the scene's pixels. */

import { drawPixels } from "../drawing/canvas.js";
import { getPalette, parseHexColour } from "../drawing/palette.js";

/** @import { Detection, Scene } from "./state.js" */

export const SCENE_SIDE = 32;
const MAX_PIXEL_VALUE = 16;
const [TAG_HEIGHT, TAG_PADDING] = [20, 5];

/** @param {Scene} scene @param {Detection} detection */
export function getDetectionColour({ objects }, { correct }) {
  const { accent, positive, negative } = getPalette();
  if (!objects.length) return accent;
  return correct ? positive : negative;
}

export class ScenePainter {
  /** @param {CanvasRenderingContext2D} context @param {number} size In CSS pixels. */
  constructor(context, size) {
    this.context = context;
    this.size = size;
    this.scale = size / SCENE_SIDE;
    context.font = `600 13px ${getPalette().font}`;
    context.textBaseline = "middle";
  }

  /** @param {number[]} box @returns {[number, number, number, number]} */
  #toRectangle(box) {
    const [left, top, right, bottom] = box.map((coordinate) => coordinate * this.scale);
    return [left, top, right - left, bottom - top];
  }

  /** @param {Scene} scene */
  drawInk({ pixels: { values } }, opacity = 0.85) {
    const [red, green, blue] = parseHexColour(getPalette().ink);
    const box = { x: 0, y: 0, width: this.size, height: this.size };
    this.context.imageSmoothingEnabled = false;
    drawPixels(this.context, box, SCENE_SIDE, SCENE_SIDE, (pixels) => {
      values.forEach((value, index) => {
        const alpha = (255 * opacity * value) / MAX_PIXEL_VALUE;
        pixels[index] = (alpha << 24) | (blue << 16) | (green << 8) | red;
      });
    });
  }

  /** @param {number[]} box @param {string} colour @param {number} opacity */
  fillBox(box, colour, opacity) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: opacity });
    this.context.fillRect(...this.#toRectangle(box));
    this.context.globalAlpha = 1;
  }

  /** @param {number[]} box @param {string} colour */
  strokeBox(box, colour, { width = 2.5, opacity = 1, dashed = false } = {}) {
    const { context } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
    context.setLineDash(dashed ? [5, 4] : []);
    context.strokeRect(...this.#toRectangle(box));
    context.setLineDash([]);
    context.globalAlpha = 1;
  }

  /** @param {number[]} point @param {string} colour */
  drawPoint([x, y], colour, { radius = 5, hollow = false } = {}) {
    const { context, scale } = this;
    const [fillStyle, strokeStyle] = hollow
      ? [getPalette().card, colour]
      : [colour, getPalette().card];
    Object.assign(context, { fillStyle, strokeStyle, lineWidth: 2 });
    context.beginPath();
    context.arc(x * scale, y * scale, radius, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }

  /** Write `text` from `point` rightwards. @param {string} text @param {number[]} point @param {string} colour */
  drawText(text, [x, y], colour) {
    this.context.fillStyle = colour;
    this.context.fillText(text, x * this.scale + TAG_PADDING, y * this.scale + TAG_HEIGHT / 2 + 1);
  }

  /**
   * Attach a filled label to the top or bottom edge of `box`, within the canvas.
   * @param {string} text @param {number[]} box @param {string} colour
   */
  drawTag(text, box, colour, isBelow = false) {
    const { context, size, scale } = this;
    const [left, top, , height] = this.#toRectangle(box);
    const width = context.measureText(text).width + 2 * TAG_PADDING;
    const x = Math.max(0, Math.min(left - 1, size - width));
    const y = Math.max(0, Math.min(isBelow ? top + height : top - TAG_HEIGHT, size - TAG_HEIGHT));
    context.fillStyle = colour;
    context.fillRect(x, y, width, TAG_HEIGHT);
    this.drawText(text, [x / scale, y / scale], getPalette().card);
  }

  /** @param {Scene} scene */
  drawTrueBoxes({ objects }) {
    for (const { box } of objects)
      this.strokeBox(box, getPalette().muted, { width: 1.5, dashed: true });
  }

  /** Draw the boxes and their labels, the best on top. @param {Scene} scene */
  drawDetections(scene, maxTagCount = 8) {
    for (const detection of scene.detections.toReversed())
      this.strokeBox(detection.box, getDetectionColour(scene, detection));
    for (const detection of scene.detections.slice(0, maxTagCount).reverse()) {
      const { label, score, box, iou } = detection;
      const colour = getDetectionColour(scene, detection);
      if (scene.objects.length) this.drawTag(`IoU ${iou.toFixed(2)}`, box, colour, true);
      this.drawTag(formatLabel(label, score), box, colour);
    }
  }
}

/** @param {number} label @param {number} score */
export const formatLabel = (label, score) => `${label} · ${Math.round(100 * score)}%`;
