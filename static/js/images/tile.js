/** A canvas with one pixel per value, scaled up by CSS. */

import { findClosest, findElements, getPointerPosition, h } from "../core/dom.js";
import { drawPixels } from "../drawing/canvas.js";
import { drawMatrix } from "../drawing/field.js";
import { getColourRamp, getPalette } from "../drawing/palette.js";

/** @import { Tensor } from "../core/types.js" */
/** @typedef {{top: number, left: number, size: number}} Square In cells. */

/** @type {Record<string, number[]>} */
const ARROW_OFFSETS = {
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
};

/** Copy `square` from `image`, with zeros outside it. @param {Tensor} image @param {Square} square */
export function cropSquare({ shape: [side], values }, { top, left, size }) {
  const patch = Float32Array.from({ length: size * size }, (_, index) => {
    const [row, column] = [top + Math.floor(index / size), left + (index % size)];
    return Math.min(row, column) < 0 || Math.max(row, column) >= side
      ? 0
      : values[row * side + column];
  });
  return { shape: [size, size], values: patch };
}

export class ImageTile {
  #canvas = h("canvas", { "aria-hidden": "true" });
  #outline = h("i", { hidden: true });

  /** @param {"span" | "button"} [tag] @param {Record<string, any>} [attributes] */
  constructor(tag = "span", attributes = {}) {
    this.element = h(tag, { class: "tile", ...attributes }, this.#canvas, this.#outline);
  }

  /** @param {number[]} shape */
  #prepareCanvas([height, width]) {
    const canvas = this.#canvas;
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    return { context, box: { x: 0, y: 0, width, height } };
  }

  /**
   * Draw signed values with the diverging colour map.
   * @param {Tensor} matrix
   * @param {number} [scale]
   */
  drawSigned(matrix, scale) {
    const { context, box } = this.#prepareCanvas(matrix.shape);
    drawMatrix(context, matrix, box, scale || undefined);
    return this;
  }

  /**
   * Draw a greyscale image whose maximum pixel value is `white`.
   * @param {Tensor} image
   * @param {number} white
   */
  drawImage({ shape, values }, white) {
    const [{ context, box }, shades] = [
      this.#prepareCanvas(shape),
      getColourRamp(getPalette().ink),
    ];
    drawPixels(context, box, box.width, box.height, (pixels) => {
      for (let index = 0; index < pixels.length; index++)
        pixels[index] = shades[((values[index] / white) * 255) | 0];
    });
    return this;
  }

  /** Outline `square`, clipped to the tile, or hide the outline. @param {Square | null} [square] */
  setOutline(square) {
    this.#outline.hidden = !square;
    if (!square) return this;
    const { top, left, size } = square;
    const { width, height } = this.#canvas;
    const insets = [
      top / height,
      1 - (left + size) / width,
      1 - (top + size) / height,
      left / width,
    ];
    this.#outline.style.inset = insets
      .map((fraction) => `${Math.max(fraction, 0) * 100}%`)
      .join(" ");
    return this;
  }

  /**
   * Return the cell to which an arrow key moves from `cell`, or null for another key.
   * @param {KeyboardEvent} event
   * @param {{row: number, column: number}} cell
   */
  moveCellByKey(event, { row, column }) {
    const offset = ARROW_OFFSETS[event.key];
    if (!offset) return null;
    event.preventDefault();
    const { width, height } = this.#canvas;
    return {
      row: Math.max(0, Math.min(row + offset[0], height - 1)),
      column: Math.max(0, Math.min(column + offset[1], width - 1)),
    };
  }

  /**
   * Select cells, by row-major index, with a click, a drag or the arrow keys.
   * @param {string} label
   * @param {() => number} getIndex
   * @param {(index: number) => void} onSelect
   */
  enableCellSelection(label, getIndex, onSelect) {
    const [element, canvas] = [/** @type {HTMLElement} */ (this.element), this.#canvas];
    Object.assign(element, { tabIndex: 0, role: "application", ariaLabel: label });
    const selectCell = (/** @type {{row: number, column: number} | null} */ cell) =>
      void (cell && onSelect(cell.row * canvas.width + cell.column));
    element.onpointerdown = element.onpointermove = (event) =>
      selectCell(event.buttons ? this.getCellAt(event) : null);
    element.onkeydown = (event) => {
      const cell = {
        row: Math.floor(getIndex() / canvas.width),
        column: getIndex() % canvas.width,
      };
      selectCell(this.moveCellByKey(event, cell));
    };
  }

  /** @param {MouseEvent} event */
  getCellAt(event) {
    const canvas = this.#canvas;
    const { x, y } = getPointerPosition(event, canvas);
    const toCellIndex = (/** @type {number} */ fraction, /** @type {number} */ cellCount) =>
      Math.max(0, Math.min(Math.floor(fraction * cellCount), cellCount - 1));
    return {
      row: toCellIndex(y / canvas.clientHeight, canvas.height),
      column: toCellIndex(x / canvas.clientWidth, canvas.width),
    };
  }
}

/**
 * Resize `items` to `count`, adding or removing their elements in `container`.
 * @template {{element: HTMLElement}} Item
 * @param {HTMLElement} container
 * @param {Item[]} items
 * @param {number} count
 * @param {(index: number) => Item} createItem
 */
export function resizeList(container, items, count, createItem) {
  for (const { element } of items.splice(count)) element.remove();
  while (items.length < count) {
    items.push(createItem(items.length));
    container.append(items[items.length - 1].element);
  }
  return items;
}

/** Return button attributes that make only index 0 of a group a tab stop. @param {number} index */
export const getGroupButtonAttributes = (index) => ({ type: "button", tabindex: index ? -1 : 0 });

/** Move the focus between the buttons of `group` with the arrow keys. @param {HTMLElement} group */
export function enableArrowNavigation(group, perRow = 1) {
  group.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow }[event.key];
    const [buttons, currentButton] = [findElements("button", group), findClosest(event, "button")];
    if (!step || !currentButton) return;
    event.preventDefault();
    buttons[buttons.indexOf(currentButton) + step]?.focus();
  });
}
