/** Numbers in rounded labels on the network diagram, on the screen and on the handout. */

import { formatNumber } from "./mathml.js";

/** @import { Box, NetworkItem } from "../core/types.js" */
/** @import { DiagramGeometry } from "../playground/geometry.js" */
/** @import { TraceReader } from "./trace-reader.js" */
/** @typedef {{x: number, y: number}} Point */
/**
 * @typedef {Record<"forward" | "backward" | "change" | "highlight" | "card" | "faint" | "text" | "muted" |
 *   "font", string>} LabelTheme
 */

// Slanted edges cross at their midpoints, where a label would be ambiguous.
const EDGE_LABEL_POSITIONS = { level: [0.32, 0.5, 0.7], slanting: [0.66, 0.34, 0.75, 0.25] };
/** Minimum layer spacing in pixels for the full font size, and for the symbol prefix. */
const SPACING = { roomy: 125, lettered: 84 };

/** @param {Box} a @param {Box} b */
const intersects = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

export class DiagramLabels {
  /** @type {{box: Box, part: NetworkItem}[]} */
  #drawnLabels = [];

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {DiagramGeometry} geometry
   * @param {TraceReader} reader
   * @param {Element} styleSource Element whose computed style supplies the colours and the font.
   */
  constructor(context, geometry, reader, styleSource) {
    this.context = context;
    this.geometry = geometry;
    this.reader = reader;
    const style = getComputedStyle(styleSource);
    const names = ["forward", "backward", "change", "highlight", "card", "faint", "text", "muted"];
    const colours = names.map((name) => [name, style.getPropertyValue(`--${name}`)]);
    /** @type {LabelTheme} */
    this.theme = { ...Object.fromEntries(colours), font: style.fontFamily };
  }

  /**
   * Format value `name` of a unit, prefixed with its symbol if the spacing allows.
   * @param {string} name
   * @param {number} layer
   * @param {number} unit
   */
  formatUnitValue(name, layer, unit) {
    const { reader, geometry } = this;
    const { value } =
      name === "a" ? reader.getOutput(layer, unit) : reader.getUnitValue(name, layer, unit);
    if (geometry.spacing < SPACING.lettered) return formatNumber(value, 2);
    const digits = geometry.spacing < SPACING.roomy ? 2 : 3;
    return `${layer ? reader.symbols[name] : "x"} ${formatNumber(value, digits)}`;
  }

  /** @param {string} text @param {Point} centre @param {boolean} emphasized @returns {Box} */
  #measureLabel(text, { x, y }, emphasized) {
    const { box, pitch, spacing } = this.geometry;
    const height = Math.max(Math.min(pitch - 3, spacing < SPACING.roomy ? 18 : 22), 13);
    this.context.font = `${emphasized ? 600 : 500} ${height > 18 ? 13 : 11}px ${this.theme.font}`;
    const width = this.context.measureText(text).width + 12;
    const left = Math.max(Math.min(x - width / 2, box.x + box.width + 3 - width), box.x - 2);
    return { x: left, y: y - height / 2, width, height };
  }

  /**
   * @param {NetworkItem} part
   * @param {string} text
   * @param {Box} box
   * @param {string} colour
   * @param {boolean} emphasized
   */
  #drawLabel(part, text, box, colour, emphasized) {
    const { context, theme } = this;
    context.beginPath();
    context.roundRect(box.x, box.y, box.width, box.height, box.height / 2);
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.2 });
    context.fillStyle = emphasized ? colour : theme.card;
    context.fill();
    context.stroke();
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    context.fillStyle = emphasized ? theme.card : colour;
    context.fillText(text, box.x + box.width / 2, box.y + box.height / 2 + 0.5);
    this.#drawnLabels.push({ box, part });
    return box;
  }

  /** @param {NetworkItem} part @param {string} text @param {string} colour */
  drawUnitLabel(part, text, colour, { strong: emphasized = false, shift = 0 } = {}) {
    const { x, y } = getUnitCentre(this.geometry, part.layer, part.unit);
    return this.#drawLabel(
      part,
      text,
      this.#measureLabel(text, { x: x + shift, y }, emphasized),
      colour,
      emphasized,
    );
  }

  /**
   * Label an edge once, at its first free position. If none is free, draw only if `emphasized`.
   * @param {Required<NetworkItem>} part
   * @param {string} text
   * @param {string} colour
   */
  drawEdgeLabel(part, text, colour, emphasized = false) {
    const isSameEdge = (/** @type {NetworkItem} */ other) =>
      other.layer === part.layer && other.unit === part.unit && other.source === part.source;
    if (this.#drawnLabels.some((label) => isSameEdge(label.part))) return;
    const [, from, , to] = this.geometry.getEdgeEndpoints(part.layer, part.unit, part.source);
    const boxes = EDGE_LABEL_POSITIONS[Math.abs(from - to) < 1 ? "level" : "slanting"].map(
      (fraction) =>
        this.#measureLabel(
          text,
          this.geometry.getEdgePoint(part.layer, part.unit, part.source, fraction),
          emphasized,
        ),
    );
    // On narrow screens unit labels cover short edges, so also try vertical offsets.
    const [first] = boxes;
    if (emphasized)
      boxes.push(
        ...[-1, 1, -2, 2].map((offset) => ({ ...first, y: first.y + offset * first.height })),
      );
    const freeBox = boxes.find(
      (box) => !this.#drawnLabels.some((other) => intersects(box, other.box)),
    );
    if (freeBox || emphasized) this.#drawLabel(part, text, freeBox ?? first, colour, emphasized);
  }

  /** @param {Point} point */
  getPartAt(point) {
    return this.#drawnLabels.findLast(({ box }) =>
      intersects(box, { ...point, width: 0, height: 0 }),
    )?.part;
  }
}

/** @param {DiagramGeometry} geometry @param {number} layer @param {number} unit */
export function getUnitCentre(geometry, layer, unit) {
  const { x, y, width, height } = geometry.getUnitBox(layer, unit);
  return { x: x + width / 2, y: y + height / 2 };
}
