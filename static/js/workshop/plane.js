/** Square SVG plot with decision regions, lines, points and draggable handles. */

import { formatSignificant } from "../core/text.js";
import { computeTicks, PlotScale } from "../drawing/axes.js";

const PLOT_SIZE = 320;
const MARGIN = 22;
/** @type {Record<string, number[]>} */
const ARROW_DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowDown: [0, -1],
  ArrowUp: [0, 1],
};

/**
 * @param {string} tag
 * @param {Record<string, unknown>} [attributes]
 * @param {(Node | string)[]} children
 */
export function createSvgElement(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.append(...children);
  return setAttributes(element, attributes);
}

/**
 * @template {Element} ElementType
 * @param {ElementType} element
 * @param {Record<string, unknown>} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * Project (x, y) onto the line a x + b y + c = 0.
 * @param {number[]} line
 * @param {number[]} point
 */
export function projectOntoLine([a, b, c], [x, y]) {
  const offset = (a * x + b * y + c) / (a * a + b * b || 1);
  return [x - offset * a, y - offset * b];
}

/**
 * Return a hidden unit's colour. Palette colours 0 and 1 are reserved for the classes.
 * @param {number} index
 */
export const getUnitColour = (index) => `var(--class-${2 + (index % 6)})`;

export class PlanePlot {
  #regions = createSvgElement("g", { class: "regions" });
  lines = createSvgElement("g");
  #points = createSvgElement("g", { class: "points" });
  handles = createSvgElement("g");

  /** @param {Element} element @param {number[]} bounds @param {number[]} [tickValues] */
  constructor(element, bounds, tickValues = computeTicks(bounds)) {
    this.element = /** @type {SVGSVGElement} */ (element);
    this.bounds = bounds;
    const box = { x: 0, y: 0, width: PLOT_SIZE, height: PLOT_SIZE };
    const scale = new PlotScale(box, bounds, bounds);
    this.scale = scale;
    const grid = tickValues
      .map((tick) => `M${scale.x(tick)} 0v${PLOT_SIZE}M0 ${scale.y(tick)}h${PLOT_SIZE}`)
      .join("");
    setAttributes(element, {
      viewBox: `${-MARGIN} -2 ${PLOT_SIZE + MARGIN + 2} ${PLOT_SIZE + MARGIN}`,
    }).append(
      // A nested `<svg>` clips its children.
      createSvgElement(
        "svg",
        box,
        createSvgElement("rect", { ...box, class: "plane-background" }),
        this.#regions,
        createSvgElement("path", { d: grid, class: "grid" }),
        this.lines,
      ),
      ...tickValues.flatMap((tick) => [
        createSvgElement(
          "text",
          { x: scale.x(tick), y: PLOT_SIZE + 11, class: "tick" },
          formatSignificant(tick),
        ),
        createSvgElement(
          "text",
          { x: -11, y: scale.y(tick), class: "tick" },
          formatSignificant(tick),
        ),
      ]),
      createSvgElement("text", { x: PLOT_SIZE - 7, y: PLOT_SIZE + 10, class: "axis" }, "x₁"),
      createSvgElement("text", { x: -11, y: 6, class: "axis" }, "x₂"),
      this.#points,
      this.handles,
    );
  }

  /** @param {number[]} point */
  formatPoint([x, y]) {
    return `${this.scale.x(x)} ${this.scale.y(y)}`;
  }

  /** @param {number[][]} corners */
  getPolygonPath(corners) {
    return corners.length ? `M${corners.map((corner) => this.formatPoint(corner)).join("L")}Z` : "";
  }

  /** Return SVG path data for a x + b y + c = 0 that spans the plot. @param {number[]} line */
  getLinePath(line) {
    const [a, b] = line;
    const [low, high] = this.bounds;
    const [x, y] = projectOntoLine(line, [(low + high) / 2, (low + high) / 2]);
    const extent = (high - low) / Math.hypot(a, b);
    if (!Number.isFinite(extent)) return "";
    return `M${this.formatPoint([x - b * extent, y + a * extent])}L${this.formatPoint([x + b * extent, y - a * extent])}`;
  }

  /** @param {{corners: number[][], picked: number}[]} pieces From the `regions` view. */
  showRegions(pieces) {
    // One path for each class leaves no seams between its pieces.
    const paths = [0, 1].map((label) => {
      const classPieces = pieces.filter((piece) => piece.picked === label);
      const d = classPieces.map((piece) => this.getPolygonPath(piece.corners)).join("");
      return createSvgElement("path", { d, fill: `var(--class-${label})` });
    });
    this.#regions.replaceChildren(...paths);
  }

  /**
   * Draw each truth table row with its target class's marker, and a cross if misclassified.
   * @param {any} table @param {number} selectedRow @param {string[]} [annotations]
   */
  showRows({ inputs, targets, picked }, selectedRow, annotations = []) {
    const points = inputs.map((/** @type {number[]} */ point, /** @type {number} */ row) => {
      const marker = targets[row]
        ? createSvgElement("circle", { r: 9 })
        : createSvgElement("path", { d: "M0-11.5 11.5 0 0 11.5-11.5 0z" });
      return createSvgElement(
        "g",
        { transform: `translate(${this.formatPoint(point)})` },
        row === selectedRow ? createSvgElement("circle", { r: 17, class: "ring" }) : "",
        setAttributes(marker, { class: "marker", fill: `var(--class-${targets[row]})` }),
        picked[row] === targets[row]
          ? ""
          : createSvgElement("path", { d: "M-4-4 4 4M4-4-4 4", class: "cross" }),
        createSvgElement("text", { y: point[1] ? -30 : 31 }, annotations[row] ?? ""),
      );
    });
    this.#points.replaceChildren(...points);
  }

  /** Clamp `point` to the plot area. @param {number[]} point */
  clampPoint(point) {
    const [low, high] = this.bounds;
    const padding = (high - low) * 0.04;
    return point.map((value) => Math.min(Math.max(value, low + padding), high - padding));
  }

  /** @param {MouseEvent} event */
  getPointerPosition({ clientX, clientY }) {
    const inverseMatrix = this.element.getScreenCTM()?.inverse();
    return this.scale.toDataCoordinates(
      new DOMPoint(clientX, clientY).matrixTransform(inverseMatrix),
    );
  }

  /**
   * Make `element` movable with the pointer and the arrow keys.
   * @param {SVGElement} element
   * @param {() => number[]} getPosition
   * @param {(point: number[]) => void} onMove
   * @param {number} keyboardStep Distance per key press.
   */
  makeDraggable(element, getPosition, onMove, keyboardStep) {
    /** @type {number[] | null} */
    let dragOffset = null;
    element.addEventListener("pointerdown", (event) => {
      const [x, y] = this.getPointerPosition(event);
      dragOffset = [getPosition()[0] - x, getPosition()[1] - y];
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => {
      const [x, y] = this.getPointerPosition(event);
      if (dragOffset) onMove([x + dragOffset[0], y + dragOffset[1]]);
    });
    element.addEventListener("lostpointercapture", () => {
      dragOffset = null;
    });
    // Browsers ignore `touch-action` on SVG children, and the rest of the plot must still scroll.
    element.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    element.addEventListener("keydown", (event) => {
      if (!ARROW_DIRECTIONS[event.key]) return;
      event.preventDefault();
      onMove(
        getPosition().map(
          (value, axis) => value + keyboardStep * ARROW_DIRECTIONS[event.key][axis],
        ),
      );
    });
    return element;
  }
}

/**
 * Create a drag handle with an enlarged touch target.
 * @param {string} label
 * @param {(Node | string)[]} children
 */
export const createHandle = (label, ...children) =>
  createSvgElement(
    "g",
    { class: "handle", tabindex: 0, role: "button", "aria-label": label },
    createSvgElement("circle", { r: 19, class: "hit-area" }),
    ...children,
  );
