/** Trains the perceptron rule and LMS on one gate from the same weights, one sample per step. */

import { findElement, findElements, runWhileVisible, setText } from "../core/dom.js";
import { loadItem, saveItem } from "../core/storage.js";
import { formatDecimal, t } from "../core/text.js";
import { drawTicks, PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { addCanvasDownloadMenu } from "../drawing/chart-download.js";
import { getClassColour, getPalette } from "../drawing/palette.js";
import {
  bindChipGroup,
  createGateSpec,
  GATE_BOUNDS,
  GATES,
  renderPlayButton,
  showVerdict,
  WorkshopSession,
} from "./common.js";
import { formatInequality } from "./network-diagram.js";
import { createSvgElement, PlanePlot } from "./plane.js";

// Multiples of 1/8 are exact in floating point, so cycles can be detected by equality.
const INITIAL_UNIT = { weights: [-0.5, 0.75], threshold: -0.125 };
/** @type {Record<string, {output: string, rate: number}>} */
const RULES = { perceptron: { output: "step", rate: 0.25 }, lms: { output: "linear", rate: 0.1 } };
const STORAGE_KEY = "workshop:rules";
const ROW_COUNT = 4;
const STEP_INTERVAL_MS = 170;
const [HISTORY_LENGTH, TRAIL_LENGTH] = [120, 6];
// LMS has converged if no weight changes by this much in one epoch.
const CONVERGENCE_TOLERANCE = 0.008;

class LearningRulePanel {
  /** The line (w₁, w₂, −θ) after each update. @type {Map<number, number[]>} */
  #history = new Map();
  /** @type {{first: number, again: number} | null} */
  #cycle = null;
  #spec = "";

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.rule = element.dataset.rule ?? "";
    this.session = new WorkshopSession(this.rule, {
      truth_table: {},
      regions: { bounds: GATE_BOUNDS },
    });
    this.plane = new PlanePlot(findElement(".plane", element), GATE_BOUNDS, [0, 1]);
    this.trace = new Canvas(
      findElement("canvas", element, HTMLCanvasElement),
      this.#drawTrace.bind(this),
    );
    addCanvasDownloadMenu(findElement("canvas", element), () => this.#buildFigure(), this.rule);
    this.session.store.watch(["views.regions"], () => this.#render());
  }

  /** @param {string} gate */
  loadGate(gate) {
    const { output, rate } = RULES[this.rule];
    const spec = createGateSpec(GATES[gate], [[INITIAL_UNIT]], output);
    return this.session.loadSpec({ ...spec, training: { ...spec.training, learning_rate: rate } });
  }

  #render() {
    const {
      "views.truth_table": table,
      "views.regions": regions,
      status,
      spec,
    } = this.session.state;
    if (!table || !regions || !status) return;
    const [line] = regions.lines;
    this.#recordUpdate(spec, status.updates, line);
    this.plane.showRegions(regions.pieces);
    const trail = [...this.#history.values()].slice(-TRAIL_LENGTH).reverse();
    this.plane.lines.replaceChildren(
      ...trail.map((pastLine, age) =>
        createSvgElement("path", {
          d: this.plane.getLinePath(pastLine),
          class: "stroke",
          opacity: age ? 0.14 : 1,
        }),
      ),
    );
    const annotations = table.layers[0].a.map(
      (/** @type {number[]} */ [a]) =>
        `a = ${a.toFixed(this.rule === "lms" ? 2 : 0).replace("-", "−")}`,
    );
    this.plane.showRows(table, status.updates % ROW_COUNT, annotations);
    const unit = { weights: line.slice(0, 2), threshold: -line[2] };
    setText(findElement(".sum", this.element), formatInequality(unit, "x", 3));
    showVerdict(this.element, ...this.#getVerdict(table.wrong, status, line));
    this.trace.refresh();
  }

  /** @param {unknown} spec @param {number} updates @param {number[]} line */
  #recordUpdate(spec, updates, line) {
    if (!updates || JSON.stringify(spec) !== this.#spec) {
      this.#history.clear();
      this.#cycle = null;
    }
    this.#spec = JSON.stringify(spec);
    for (const [first, previousLine] of this.#history) {
      const isSameRow = first < updates && (updates - first) % ROW_COUNT === 0;
      if (isSameRow && String(previousLine) === String(line))
        this.#cycle ??= { first, again: updates };
      if (first < updates - HISTORY_LENGTH) this.#history.delete(first);
    }
    this.#history.set(updates, line);
  }

  /**
   * @param {number} wrong @param {import("../core/types.js").Status} status @param {number[]} line
   * @returns {[string, "good" | "bad" | ""]}
   */
  #getVerdict(wrong, { updates, train_loss }, line) {
    const values = { wrong, loss: formatDecimal(train_loss), ...this.#cycle };
    if (this.rule === "perceptron") {
      if (!wrong) return [t("workshop.rules.settled"), "good"];
      if (this.#cycle) return [t("workshop.rules.cycles", values), "bad"];
    } else {
      const before = this.#history.get(updates - ROW_COUNT);
      if (before?.every((value, index) => Math.abs(value - line[index]) < CONVERGENCE_TOLERANCE))
        return [
          t(`workshop.rules.${wrong ? "least_wrong" : "least_right"}`, values),
          wrong ? "bad" : "good",
        ];
    }
    return [t("workshop.rules.learning", values), ""];
  }

  #getTraces() {
    return ["w₁", "w₂", "θ"].map((name, index) => ({
      name,
      x: [...this.#history.keys()],
      y: [...this.#history.values()].map((line) => (index < 2 ? line[index] : -line[index])),
      line: { color: index < 2 ? getClassColour(2 + index) : getPalette().ink },
    }));
  }

  #buildFigure() {
    const axisTitles = { xaxis: t("experiments.against.updates"), yaxis: t("charts.weight") };
    return {
      traces: this.#getTraces(),
      layout: {},
      axisTitles,
      title: t(`workshop.rules.${this.rule}`),
    };
  }

  /** @param {CanvasRenderingContext2D} context @param {number} width @param {number} height */
  #drawTrace(context, width, height) {
    const last = Math.max(...this.#history.keys(), HISTORY_LENGTH / 3);
    const box = { x: 26, y: 6, width: width - 34, height: height - 22 };
    const frame = new PlotScale(box, [Math.max(last - HISTORY_LENGTH, 0), last], [-1.05, 1.05]);
    drawTicks(context, frame);
    context.fillStyle = getPalette().line;
    context.fillRect(box.x, frame.y(0), box.width, 1);
    Object.assign(context, {
      font: `italic 12px ${getPalette().font}`,
      textAlign: "left",
      lineWidth: 1.6,
    });
    this.#getTraces().forEach((trace, index) => {
      const coordinates = trace.x.map((update, row) => [frame.x(update), frame.y(trace.y[row])]);
      context.beginPath();
      for (const [x, y] of coordinates) context.lineTo(x, y);
      context.strokeStyle = context.fillStyle = trace.line.color;
      context.stroke();
      for (const [x, y] of coordinates.slice(-1)) context.fillRect(x - 2, y - 2, 4, 4);
      context.fillText(trace.name, width - 112 + 28 * index, box.y + 2);
    });
  }
}

/** @param {HTMLElement} section */
export default function mount(section) {
  const panels = findElements("[data-rule]", section).map(
    (element) => new LearningRulePanel(element),
  );
  /** @type {{gate: string, updates: number}} */
  const saved = loadItem(STORAGE_KEY) ?? { gate: "and", updates: 0 };
  let { gate } = saved;
  /** Identifies the running playback loop; null while paused. @type {object | null} */
  let playbackToken = null;

  const stepAll = (updates = 1) =>
    Promise.all(panels.map(({ session }) => session.sendCommand("POST", "/steps", { updates })));

  function pausePlayback() {
    playbackToken = null;
    renderPlayButton(section, false);
  }

  async function startPlayback() {
    const token = {};
    playbackToken = token;
    renderPlayButton(section, true);
    try {
      while (playbackToken === token && !document.hidden)
        await Promise.all([
          stepAll(),
          new Promise((resolve) => setTimeout(resolve, STEP_INTERVAL_MS)),
        ]);
    } finally {
      if (playbackToken === token) pausePlayback();
    }
  }

  /** @param {string} name */
  function loadGate(name) {
    gate = name;
    showGate(gate);
    for (const panel of panels) panel.loadGate(gate);
  }

  const showGate = bindChipGroup(section, "gate", loadGate);
  findElement(".run", section).addEventListener("click", () =>
    playbackToken ? pausePlayback() : startPlayback(),
  );
  findElement(".once", section).addEventListener("click", () => {
    pausePlayback();
    stepAll();
  });
  findElement(".again", section).addEventListener("click", () => {
    pausePlayback();
    loadGate(gate);
  });
  const { store, state } = panels[0].session;
  store.watch(["status"], () => {
    const updates = state.status?.updates ?? 0;
    if (state.status) saveItem(STORAGE_KEY, { gate, updates });
    const values = { updates, epoch: Math.floor(updates / ROW_COUNT) };
    setText(findElement(".count", section), t("workshop.rules.count", values));
  });
  runWhileVisible(findElement(".parts", section), () => pausePlayback);
  loadGate(gate);
  // Training is deterministic, so repeating the updates restores the weights.
  if (saved.updates) stepAll(saved.updates);
}
