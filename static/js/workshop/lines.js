/** Manual weight editor, with draggable decision lines and the resulting truth table. */

import { findElement, findElements, h } from "../core/dom.js";
import { loadItem, saveItem } from "../core/storage.js";
import { t } from "../core/text.js";
import {
  bindCounter,
  createGateSpec,
  GATE_BOUNDS,
  GATES,
  getThresholdUnits,
  showVerdict,
  WorkshopSession,
} from "./common.js";
import {
  formatSubscripted,
  getRowActivations,
  renderNetworkDiagram,
  renderUnitBadge,
} from "./network-diagram.js";
import {
  createHandle,
  createSvgElement,
  getUnitColour,
  PlanePlot,
  projectOntoLine,
  setAttributes,
} from "./plane.js";
import { TruthTable } from "./truth-table.js";

/** @import { ThresholdUnit } from "./common.js" */
/**
 * @typedef {ThresholdUnit & {anchor: number[]}} DecisionLine `anchor` is the position of the line's
 *   drag handle.
 */

const STORAGE_KEY = "workshop:lines";
const MAX_WEIGHT = 1000;
const ARROW_LENGTH = 0.27;
const KEYBOARD_STEP = 0.05;

/** The lecture's two hidden units, followed by two optional units. @type {DecisionLine[]} */
const DEFAULT_LINES = [
  { weights: [1, 1], threshold: 0.5, anchor: [0.4, 0.1] },
  { weights: [-1, -1], threshold: -1.5, anchor: [0.6, 0.9] },
  { weights: [1, -1], threshold: -0.5, anchor: [0.1, 0.6] },
  { weights: [-1, 1], threshold: -0.5, anchor: [0.9, 0.4] },
];

const createLectureNetwork = () => ({
  hidden: structuredClone(DEFAULT_LINES.slice(0, 2)),
  output: { weights: [1, 1], threshold: 1.2 },
  targets: [...GATES.xor],
});

/** @param {number} value */
const roundToHundredths = (value) => Math.round(value * 100) / 100;

/**
 * Lower the threshold by a bound on the rounding error, so that a decimal tie such as
 * 0.7 + 0.1 ≥ 0.8 fires. Sums of multiples of 1/1024 are exact and need no margin.
 * @param {ThresholdUnit} unit
 */
function addRoundingMargin({ weights, threshold }) {
  const terms = [...weights, threshold];
  if (terms.every((term) => Number.isInteger(term * 1024))) return { weights, threshold };
  const magnitude = terms.reduce((sum, term) => sum + Math.abs(term), 0);
  return { weights, threshold: threshold - terms.length * Number.EPSILON * magnitude };
}

/** @param {ThresholdUnit} unit */
const getCoefficients = ({ weights, threshold }) => [...weights, -threshold];

/** @param {DecisionLine} line */
const getNormalAngle = ({ weights }) => Math.atan2(weights[1], weights[0]);

/** @param {DecisionLine} line */
const getArrowTip = (line) => [
  line.anchor[0] + ARROW_LENGTH * Math.cos(getNormalAngle(line)),
  line.anchor[1] + ARROW_LENGTH * Math.sin(getNormalAngle(line)),
];

/** @param {DecisionLine} line @param {number[]} point */
function moveLineTo(line, point) {
  line.anchor = point;
  line.threshold = roundToHundredths(line.weights[0] * point[0] + line.weights[1] * point[1]);
}

/**
 * Rotate `line` about its anchor, so that its normal points to (x, y).
 * @param {DecisionLine} line
 * @param {number[]} point
 */
function rotateLine(line, [x, y]) {
  const angle = Math.atan2(y - line.anchor[1], x - line.anchor[0]);
  const length = Math.max(Math.hypot(...line.weights), 0.5);
  line.weights = [
    roundToHundredths(length * Math.cos(angle)),
    roundToHundredths(length * Math.sin(angle)),
  ];
  moveLineTo(line, line.anchor);
}

/**
 * Create a unit's line and handles. Returns a function that updates their positions.
 * @param {PlanePlot} plane
 * @param {DecisionLine} line
 * @param {number} index
 * @param {() => void} onChange
 */
function drawLine(plane, line, index, onChange) {
  const unit = formatSubscripted("h", index);
  const style = `--unit-colour: ${getUnitColour(index)}`;
  const [stroke, hitArea] = ["stroke", "band"].map((name) =>
    createSvgElement("path", { class: name, style }),
  );
  const anchor = createHandle(
    t("workshop.lines.slide", { unit }),
    createSvgElement("circle", { r: 11 }),
    createSvgElement("text", {}, unit),
  );
  const tip = createHandle(
    t("workshop.lines.turn", { unit }),
    createSvgElement("path", { d: "M9 0-6 8-3 0-6-8z" }),
  );
  const shaft = createSvgElement("path", { class: "stroke" });
  const onSlide = (/** @type {number[]} */ point) => {
    moveLineTo(line, plane.clampPoint(point));
    onChange();
  };
  const onRotate = (/** @type {number[]} */ point) => {
    rotateLine(line, point);
    onChange();
  };
  for (const element of [anchor, hitArea])
    plane.makeDraggable(element, () => line.anchor, onSlide, KEYBOARD_STEP);
  plane.makeDraggable(tip, () => getArrowTip(line), onRotate, KEYBOARD_STEP);
  plane.lines.append(stroke, hitArea);
  plane.handles.append(createSvgElement("g", { style }, shaft, anchor, tip));
  return () => {
    for (const path of [stroke, hitArea])
      setAttributes(path, { d: plane.getLinePath(getCoefficients(line)) });
    setAttributes(shaft, {
      d: `M${plane.formatPoint(line.anchor)}L${plane.formatPoint(getArrowTip(line))}`,
    });
    setAttributes(anchor, { transform: `translate(${plane.formatPoint(line.anchor)})` });
    const degrees = (-getNormalAngle(line) * 180) / Math.PI;
    setAttributes(tip, {
      transform: `translate(${plane.formatPoint(getArrowTip(line))}) rotate(${degrees})`,
    });
  };
}

/**
 * Render `unit` as an editable inequality. Returns a function that refreshes the inputs.
 * @param {HTMLElement} list
 * @param {ThresholdUnit} unit
 * @param {HTMLElement} name
 * @param {string} letter
 * @param {() => void} onChange
 */
function renderInequalityEditor(list, unit, name, letter, onChange) {
  const sources = unit.weights.map((_, index) => formatSubscripted(letter, index));
  const inputs = [...sources, null].map((source, index) => {
    const oninput = () => {
      if (!(Math.abs(input.valueAsNumber) <= MAX_WEIGHT)) return;
      if (source) unit.weights[index] = input.valueAsNumber;
      else unit.threshold = input.valueAsNumber;
      onChange();
    };
    const label = t(`workshop.lines.${source ? "weight" : "threshold"}`, {
      unit: name.textContent,
      source,
    });
    const input = h("input", { type: "number", step: 0.1, "aria-label": label, oninput });
    input.addEventListener("blur", () => refreshInputs());
    return input;
  });
  const terms = inputs.map((input, index) =>
    h("span", {}, index ? (sources[index] ? "+" : "≥") : "", input, sources[index]),
  );
  list.append(h("p", {}, name, h("span", { class: "terms-typed" }, ...terms)));
  const refreshInputs = () => {
    [...unit.weights, unit.threshold].forEach((value, index) => {
      // Skip the focused input, which may hold an incomplete number such as "-".
      if (inputs[index] !== document.activeElement) inputs[index].valueAsNumber = value;
    });
  };
  return refreshInputs;
}

/** @param {HTMLElement} section */
export default function mount(section) {
  const session = new WorkshopSession("lines", {
    truth_table: {},
    regions: { bounds: GATE_BOUNDS },
  });
  const plane = new PlanePlot(findElement(".plane", section), GATE_BOUNDS, [0, 1]);
  /** @type {ReturnType<typeof createLectureNetwork>} */
  let network = loadItem(STORAGE_KEY) ?? createLectureNetwork();
  /** @type {(() => void)[]} */
  let refreshCallbacks = [];

  function onChange() {
    for (const refreshInputs of refreshCallbacks) refreshInputs();
    saveItem(STORAGE_KEY, network);
    const layers = [network.hidden, [network.output]].map((units) => units.map(addRoundingMargin));
    session.loadSpec(createGateSpec(network.targets, layers));
  }

  function onDrag() {
    for (const input of findElements("input:focus", section)) input.blur();
    onChange();
  }

  function onInput() {
    for (const line of network.hidden)
      line.anchor = plane.clampPoint(projectOntoLine(getCoefficients(line), line.anchor));
    onChange();
  }

  function rebuildControls() {
    const inequalities = findElement(".sums", section);
    for (const container of [plane.lines, plane.handles, inequalities]) container.replaceChildren();
    refreshCallbacks = network.hidden.flatMap((line, index) => [
      drawLine(plane, line, index, onDrag),
      renderInequalityEditor(
        inequalities,
        line,
        renderUnitBadge(formatSubscripted("h", index), getUnitColour(index)),
        "x",
        onInput,
      ),
    ]);
    refreshCallbacks.push(
      renderInequalityEditor(
        inequalities,
        network.output,
        renderUnitBadge("y", "var(--faint)"),
        "h",
        onInput,
      ),
    );
    showCount(network.hidden.length);
    onChange();
  }

  function renderResults() {
    const { "views.truth_table": view, "views.regions": regions, spec } = session.state;
    if (!view || !regions || !spec) return;
    /** @type {number[][]} */
    const activations = view.layers[0].a;
    const columns = activations[0].map((_, index) => ({
      heading: renderUnitBadge(formatSubscripted("h", index), getUnitColour(index)),
      cells: activations.map((row) => String(row[index])),
    }));
    table.render(view, columns);
    plane.showRegions(regions.pieces);
    plane.showRows(view, table.row);
    renderNetworkDiagram(
      findElement(".wiring", section),
      getThresholdUnits(spec),
      getRowActivations(view, table.row),
      getUnitColour,
    );
    const { wrong } = view;
    showVerdict(
      section,
      t(`workshop.table.${wrong ? "wrong" : "right"}`, { wrong }),
      wrong ? "bad" : "good",
    );
  }

  const toggleTarget = (/** @type {number} */ row) => {
    network.targets[row] = 1 - network.targets[row];
    onChange();
  };
  const table = new TruthTable(findElement(".truth", section), toggleTarget, renderResults);
  const showCount = bindCounter(section, 1, DEFAULT_LINES.length, (change) => {
    const count = network.hidden.length + change;
    network.hidden = [...network.hidden, structuredClone(DEFAULT_LINES[count - 1])].slice(0, count);
    // A new unit has output weight 0, so the truth table does not change.
    network.output.weights = [...network.output.weights, 0].slice(0, count);
    rebuildControls();
  });
  findElement(".again", section).addEventListener("click", () => {
    network = createLectureNetwork();
    rebuildControls();
  });
  session.store.watch(["views.truth_table", "views.regions"], renderResults);
  session.bindPlaygroundButton(section);
  rebuildControls();
}
