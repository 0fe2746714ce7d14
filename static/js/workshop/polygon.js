/** Editable polygon, from which the server builds a network that outputs 1 inside it. */

import { ApiError } from "../core/api.js";
import { findClosest, findElement, h } from "../core/dom.js";
import { loadItem, saveItem } from "../core/storage.js";
import { t } from "../core/text.js";
import { bindCounter, getThresholdUnits, showVerdict, WorkshopSession } from "./common.js";
import {
  formatInequality,
  formatSubscripted,
  renderNetworkDiagram,
  renderUnitBadge,
} from "./network-diagram.js";
import {
  createHandle,
  createSvgElement,
  getUnitColour,
  PlanePlot,
  setAttributes,
} from "./plane.js";

const STORAGE_KEY = "workshop:polygon";
const EXTENT = 5;
const [MIN_VERTICES, MAX_VERTICES] = [3, 16];
const KEYBOARD_STEP = 0.2;
const DEFAULT_VERTICES = [
  [-2.4, -2.8],
  [2, -3],
  [3.2, 0.8],
  [0.2, 3.4],
  [-3.2, 1],
];

/** @param {number[]} from @param {number[]} to */
const getDistance = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]);

/**
 * Return the index of the edge with the minimum `cost`.
 * @param {number[][]} vertices
 * @param {(from: number[], to: number[]) => number} cost
 */
function findMinCostEdge(vertices, cost) {
  const costs = vertices.map((from, index) => cost(from, vertices[(index + 1) % vertices.length]));
  return costs.indexOf(Math.min(...costs));
}

/**
 * Return a point just outside the midpoint of `edge` that keeps the polygon convex.
 * @param {number[][]} vertices @param {number} edge
 */
function getOutwardPoint(vertices, edge) {
  const [before, from, to, after] = [-1, 0, 1, 2].map(
    (shift) => vertices[(edge + shift + vertices.length) % vertices.length],
  );
  const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
  const getAngleTo = (/** @type {number} */ x, /** @type {number} */ y) =>
    Math.atan2(dx * y - dy * x, dx * x + dy * y);
  const turnAngles = [
    -getAngleTo(from[0] - before[0], from[1] - before[1]),
    getAngleTo(after[0] - to[0], after[1] - to[1]),
  ];
  const [smallerAngle] = turnAngles.sort((a, b) => Math.abs(a) - Math.abs(b));
  const offset = Math.tan(0.3 * smallerAngle) / 2;
  return [from[0] + dx / 2 + dy * offset, from[1] + dy / 2 - dx * offset];
}

/**
 * Render a unit that sums a range of the units below, whose symbol is `letter`.
 * @param {string} name @param {import("./common.js").ThresholdUnit} unit @param {string} letter
 */
function renderGate(name, { weights, threshold }, letter) {
  const [first, last] = [weights.indexOf(1), weights.lastIndexOf(1)];
  const sum = [first, last]
    .map((index) => formatSubscripted(letter, index))
    .join(last - first > 1 ? " + … + " : " + ");
  return h("p", {}, renderUnitBadge(name, "var(--faint)"), `${sum} ≥ ${threshold}`);
}

/** @param {HTMLElement} section */
export default function mount(section) {
  const session = new WorkshopSession("polygon", { regions: {} });
  const plane = new PlanePlot(findElement(".plane", section), [-EXTENT, EXTENT]);
  const outline = createSvgElement("path", { class: "outline" });
  /** @type {number[][]} */
  const vertices = loadItem(STORAGE_KEY) ?? structuredClone(DEFAULT_VERTICES);
  /** @type {SVGElement[]} */
  let handles = [];

  /**
   * Dim the previous network and show `message`.
   * @param {string} message
   * @param {"bad" | ""} status
   */
  function showUnbuiltState(message, status) {
    section.classList.add("unbuilt");
    showVerdict(section, message, status);
  }

  function showBuiltState() {
    const [edgeLayer, pieceLayer] = session.state.spec?.network.hidden ?? [];
    if (!edgeLayer || section.classList.contains("unbuilt")) return;
    const key = pieceLayer ? "workshop.polygon.union" : "workshop.polygon.built";
    showVerdict(section, t(key, { units: edgeLayer.units, pieces: pieceLayer?.units }), "good");
  }

  async function onChange() {
    saveItem(STORAGE_KEY, vertices);
    setAttributes(outline, { d: plane.getPolygonPath(vertices) });
    for (const [index, vertexHandle] of handles.entries())
      setAttributes(vertexHandle, {
        transform: `translate(${plane.formatPoint(vertices[index])})`,
      });
    if (vertices.length < MIN_VERTICES) return showUnbuiltState(t("workshop.polygon.start"), "");
    try {
      const body = { vertices, extent: EXTENT, allow_concave: true };
      if (!(await session.buildSpec("from-polygon", body)) || vertices.length < MIN_VERTICES)
        return;
      section.classList.remove("unbuilt");
      showBuiltState();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      showUnbuiltState(error.reason, "bad");
    }
  }

  function rebuildHandles() {
    handles = vertices.map((_, index) => {
      const vertexHandle = createHandle(
        t("workshop.polygon.corner", { number: index + 1 }),
        createSvgElement("circle", { r: 9 }),
        createSvgElement("text", {}, String(index + 1)),
      );
      const onMove = (/** @type {number[]} */ point) => {
        vertices[index] = plane.clampPoint(point);
        onChange();
      };
      return plane.makeDraggable(vertexHandle, () => vertices[index], onMove, KEYBOARD_STEP);
    });
    plane.handles.replaceChildren(outline, ...handles);
    showCount(vertices.length);
    onChange();
  }

  /**
   * Insert `point` into the edge where it increases the perimeter least.
   * @param {number[]} point
   */
  function addVertex(point) {
    if (vertices.length === MAX_VERTICES) return;
    const getAddedLength = (/** @type {number[]} */ from, /** @type {number[]} */ to) =>
      getDistance(from, point) + getDistance(point, to) - getDistance(from, to);
    const after =
      vertices.length < MIN_VERTICES ? vertices.length : findMinCostEdge(vertices, getAddedLength);
    vertices.splice(after + 1, 0, point);
    rebuildHandles();
  }

  const showCount = bindCounter(section, MIN_VERTICES, MAX_VERTICES, (change) => {
    if (vertices.length < MIN_VERTICES) return addVertex([...DEFAULT_VERTICES[vertices.length]]);
    // Remove a vertex from the shortest edge, or add one to the longest.
    const edge = findMinCostEdge(vertices, (from, to) => -change * getDistance(from, to));
    if (change < 0) vertices.splice(edge, 1);
    else vertices.splice(edge + 1, 0, plane.clampPoint(getOutwardPoint(vertices, edge)));
    rebuildHandles();
  });
  plane.element.addEventListener("click", (event) => {
    if (!findClosest(event, ".handle"))
      addVertex(plane.clampPoint(plane.getPointerPosition(event)));
  });
  findElement(".again", section).addEventListener("click", () => {
    vertices.length = 0;
    rebuildHandles();
  });
  session.store.watch(["views.regions"], () => {
    const { "views.regions": regions, spec } = session.state;
    if (!regions || !spec) return;
    const layers = getThresholdUnits(spec);
    const [hidden, andUnits, orUnits] = layers;
    showBuiltState();
    plane.showRegions(regions.pieces);
    plane.lines.replaceChildren(
      ...regions.lines.map((/** @type {number[]} */ line, /** @type {number} */ index) =>
        createSvgElement("path", {
          d: plane.getLinePath(line),
          class: "stroke",
          style: `--unit-colour: ${getUnitColour(index)}`,
        }),
      ),
    );
    renderNetworkDiagram(findElement(".wiring", section), layers, null, getUnitColour);
    findElement(".sums", section).replaceChildren(
      ...hidden.map((unit, index) =>
        h(
          "p",
          {},
          renderUnitBadge(formatSubscripted("h", index), getUnitColour(index)),
          formatInequality(unit, "x"),
        ),
      ),
      ...andUnits.map((unit, index) =>
        renderGate(orUnits ? formatSubscripted("g", index) : "y", unit, "h"),
      ),
      ...(orUnits ?? []).map((unit) => renderGate("y", unit, "g")),
    );
  });
  session.bindPlaygroundButton(section);
  rebuildHandles();
}
