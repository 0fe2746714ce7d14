/** A fitted curve, and each hidden unit's contribution to it. */

import { findElement, h, setText } from "../core/dom.js";
import { toRows } from "../core/frames.js";
import { loadItem, saveItem } from "../core/storage.js";
import { formatDecimal, t } from "../core/text.js";
import { drawTicks, PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { addCanvasDownloadMenu } from "../drawing/chart-download.js";
import { traceCurve } from "../drawing/field.js";
import { getClassColour, getPalette } from "../drawing/palette.js";
import { getPointCoordinates } from "../drawing/points.js";
import { bindChipGroup, bindCounter, renderPlayButton, WorkshopSession } from "./common.js";
import { formatSubscripted } from "./network-diagram.js";

const STORAGE_KEY = "workshop:curve";
const MAX_UNITS = 12;
const [PACE, EPOCHS] = [150, 900];
const Y_RANGE = [-2.6, 2.6];

/** Build the spec. A small L2 penalty prevents large contributions that cancel each other. */
const createSpec = (/** @type {{name: string, activation: string, units: number}} */ settings) => ({
  seed: 1,
  data: { name: settings.name, samples: 120, noise: 0.05, test_fraction: 0 },
  network: {
    hidden: [{ units: settings.units, activation: settings.activation }],
    init: { kind: "uniform", scale: 1.5 },
  },
  training: { optimizer: "adam", learning_rate: 0.02, batch_size: 20, l2: 0.0001 },
});

/**
 * @param {CanvasRenderingContext2D} context
 * @param {PlotScale} scale
 * @param {ArrayLike<number>} values
 * @param {string} strokeStyle @param {number} lineWidth
 */
function strokeCurve(context, scale, values, strokeStyle, lineWidth) {
  traceCurve(context, values, scale.box, (value) => scale.y(value));
  Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" });
  context.stroke();
}

/** @param {HTMLElement} section */
export default function mount(section) {
  const session = new WorkshopSession("curve", { contributions: {}, points: {} });
  const { state } = session;
  const saved = loadItem(STORAGE_KEY);
  /** @type {Parameters<typeof createSpec>[0]} */
  const settings = saved?.settings ?? { name: "sine", activation: "tanh", units: 5 };
  /** The contribution of each unit, followed by the bias. @type {number[][]} */
  let terms = [];
  /** @type {Set<number>} */
  const omitted = new Set();
  /** @type {Canvas[]} */
  let termCanvases = [];

  const getTermColour = (/** @type {number} */ index) =>
    index === terms.length - 1 ? getPalette().muted : getClassColour(index);

  /** Return the network's output minus the omitted terms. */
  const sumTerms = () =>
    Array.from(state["views.contributions"].curve.values, (value, pointIndex) =>
      [...omitted].reduce(
        (remainder, index) => remainder - terms[index][pointIndex],
        Number(value),
      ),
    );

  const mainCanvas = new Canvas(
    findElement(".fitted-curve", section, HTMLCanvasElement),
    (context, width, height) => {
      const { layout, "views.points": points, "views.contributions": view } = state;
      if (!layout || !points || !terms.length) return;
      const box = { x: 24, y: 2, width: width - 26, height: height - 20 };
      const scale = new PlotScale(box, layout.bounds[0], Y_RANGE);
      drawTicks(context, scale);
      scale.clip(context);
      context.fillStyle = getPalette().neutral;
      context.fillRect(box.x, box.y, box.width, box.height);
      context.fillStyle = getPalette().faint;
      for (let index = 0; index < points.train.targets.values.length; index++) {
        const [x, y] = getPointCoordinates(points.train, index);
        context.beginPath();
        context.arc(scale.x(x), scale.y(y), 3, 0, 2 * Math.PI);
        context.fill();
      }
      for (const [index, term] of terms.entries())
        if (!omitted.has(index)) strokeCurve(context, scale, term, getTermColour(index), 1.3);
      strokeCurve(context, scale, sumTerms(), getPalette().ink, 3);
      context.setLineDash([3, 4]);
      if (omitted.size) strokeCurve(context, scale, view.curve.values, getPalette().ink, 1);
    },
  );

  function buildFigure() {
    const { "views.points": points, "views.contributions": view } = state;
    if (!points || !terms.length) return null;
    const x = Array.from(view.x.values);
    const termTraces = terms.map((y, index) => ({
      x,
      y,
      name: index === terms.length - 1 ? t("playground.bias") : formatSubscripted("h", index),
      line: { color: getTermColour(index), width: 1.3 },
    }));
    const pointTrace = {
      x: Array.from(points.train.places.values),
      y: Array.from(points.train.targets.values),
      name: t("charts.points"),
      mode: "markers",
      marker: { color: getPalette().faint },
    };
    const traces = [
      pointTrace,
      ...termTraces.filter((_, index) => !omitted.has(index)),
      {
        x,
        y: sumTerms(),
        name: t("workshop.curve.sum"),
        line: { color: getPalette().ink, width: 3 },
      },
    ];
    return {
      traces,
      layout: {},
      axisTitles: { xaxis: "x", yaxis: "y" },
      title: t("workshop.curve.title"),
    };
  }
  addCanvasDownloadMenu(findElement(".fitted-curve", section), buildFigure, "curve");

  /** @param {() => number[]} getValues @param {() => string} getColour */
  function createTermCanvas(getValues, getColour) {
    const canvas = h("canvas");
    const termCanvas = new Canvas(canvas, (context, width, height) => {
      const scale = new PlotScale({ x: 0, y: 0, width, height }, [0, 1], Y_RANGE);
      strokeCurve(context, scale, [0, 0], getPalette().line, 1);
      strokeCurve(context, scale, getValues(), getColour(), 2);
    });
    termCanvases.push(termCanvas);
    return canvas;
  }

  function refreshCanvases() {
    for (const canvas of [mainCanvas, ...termCanvases]) canvas.refresh();
  }

  function renderTerms() {
    for (const canvas of termCanvases) canvas.dispose();
    termCanvases = [];
    omitted.clear();
    const buttons = terms.map((_, index) => {
      const onclick = () => {
        if (!omitted.delete(index)) omitted.add(index);
        button.setAttribute("aria-pressed", String(!omitted.has(index)));
        refreshCanvases();
      };
      const button = h(
        "button",
        { type: "button", "aria-pressed": "true", "data-help": t("workshop.curve.omit"), onclick },
        createTermCanvas(
          () => terms[index],
          () => getTermColour(index),
        ),
        h("span"),
      );
      return h("div", { "data-sign": index ? "+" : "" }, button);
    });
    const sum = h(
      "p",
      {},
      createTermCanvas(sumTerms, () => getPalette().ink),
      t("workshop.curve.sum"),
    );
    findElement(".terms", section).replaceChildren(...buttons, h("div", { "data-sign": "=" }, sum));
  }

  const startTraining = () =>
    session.sendCommand("POST", "/play", {
      pace: PACE,
      until_epoch: (state.status?.epoch ?? 0) + EPOCHS,
    });

  /** @param {Partial<typeof settings>} changes @param {object} playRequest */
  async function restartTraining(changes, playRequest = { pace: PACE, until_epoch: EPOCHS }) {
    Object.assign(settings, changes);
    showName(settings.name);
    showActivation(settings.activation);
    showCount(settings.units);
    await session.loadSpec(createSpec(settings));
    await session.sendCommand("POST", "/play", playRequest);
  }

  const showName = bindChipGroup(section, "name", (name) => restartTraining({ name }));
  const showActivation = bindChipGroup(section, "activation", (activation) =>
    restartTraining({ activation }),
  );
  const showCount = bindCounter(section, 1, MAX_UNITS, (change) =>
    restartTraining({ units: settings.units + change }),
  );
  findElement(".run", section).addEventListener("click", () =>
    state.playing ? session.sendCommand("POST", "/pause") : startTraining(),
  );
  findElement(".again", section).addEventListener("click", () =>
    session.sendCommand("POST", "/reset"),
  );
  session.store.watch(["playing"], () => renderPlayButton(section, state.playing));
  session.store.watch(["views.contributions"], () => {
    const { "views.contributions": view, status } = state;
    if (!view || !status) return;
    saveItem(STORAGE_KEY, { settings, epoch: status.epoch });
    const count = terms.length;
    terms = [...toRows(view.parts), Array(view.curve.values.length).fill(view.bias)];
    if (terms.length !== count) renderTerms();
    section.querySelectorAll(".terms button span").forEach((label, index) => {
      const weight = view.weights.values[index];
      const value = (weight ?? view.bias).toFixed(2).replace("-", "−");
      const isBias = weight === undefined;
      setText(
        label,
        isBias ? t("workshop.curve.bias", { value }) : `${value} ${formatSubscripted("h", index)}`,
      );
    });
    const values = { epoch: status.epoch, loss: formatDecimal(status.train_loss, 4) };
    setText(findElement(".count", section), t("workshop.curve.count", values));
    refreshCanvases();
  });
  // Training is deterministic, so repeating the epochs restores the weights.
  restartTraining({}, saved?.epoch ? { pace: "max", until_epoch: saved.epoch } : undefined);
}
