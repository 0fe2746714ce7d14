/** A thumbnail for every run, in one row per variant. */

import { h, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { formatDecimal, t } from "../core/text.js";
import { PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { drawSurface, traceCurve } from "../drawing/field.js";
import { getPalette } from "../drawing/palette.js";
import { drawPoint } from "../drawing/points.js";
import { formatConfidenceInterval, getVariantLabel } from "./labels.js";
import { experimentStore, openRun } from "./state.js";

/** @import { Box, Tensor } from "../core/types.js" */
/** @typedef {{scene: any, field: Tensor}} RunThumbnail */

const MAX_LARGE_POINTS = 16;

/** @param {CanvasRenderingContext2D} context @param {RunThumbnail} picture @param {Box} box */
function drawThumbnail(context, { scene, field }, box) {
  /** @type {{places: number[][], targets: number[], bounds: number[][]}} */
  const { places, targets, bounds } = scene;
  const isCurve = bounds.length === 1;
  const [low, high] = [Math.min(...targets), Math.max(...targets)];
  const padding = (high - low || 1) * 0.3;
  const scale = new PlotScale(
    box,
    bounds[0],
    isCurve ? [low - padding, high + padding] : bounds[1],
  );
  if (!isCurve) drawSurface(context, field, box, scene, { lineWidth: 1 });
  const isClassification = scene.task === "classification";
  const pointStyle = {
    isClassification,
    radius: box.width / (places.length > MAX_LARGE_POINTS ? 44 : 17),
    outlineColour: null,
  };
  places.forEach(([x, y = 0], index) => {
    drawPoint(
      context,
      scale.x(x),
      scale.y(isCurve ? targets[index] : y),
      targets[index],
      pointStyle,
    );
  });
  for (let output = 0; isCurve && output < field.shape[0]; output++) {
    const toPixelY = (/** @type {number} */ value) => Math.min(Math.max(scale.y(value), -99), 999);
    traceCurve(context, sliceTensor(field, output).values, box, toPixelY);
    Object.assign(context, { strokeStyle: getPalette().ink, lineWidth: 1.2 });
    context.stroke();
  }
}

class RunTile {
  /** @type {RunThumbnail | undefined} */
  #thumbnail;
  #loss = h("span");
  #renderKey = "";

  /** @param {number} index */
  constructor(index) {
    const canvas = h("canvas");
    const onclick = () => openRun(index);
    this.element = h("button", { type: "button", class: "run-tile", onclick }, canvas, this.#loss);
    this.canvas = new Canvas(canvas, (context, width, height) => {
      if (this.#thumbnail) drawThumbnail(context, this.#thumbnail, { x: 0, y: 0, width, height });
    });
  }

  /** @param {any} run @param {RunThumbnail | undefined} thumbnail */
  update(run, thumbnail) {
    const renderKey = `${run.state} ${run.updates} ${!thumbnail}`;
    if (renderKey === this.#renderKey) return;
    this.#renderKey = renderKey;
    const diverged = run.state === "diverged";
    const successOutcome = run.succeeded ? "succeeded" : "fell_short";
    const outcome = diverged || run.succeeded === null ? run.state : successOutcome;
    const description = t("experiments.wall.run", {
      seed: String(run.seed),
      outcome: t(`experiments.states.${outcome}`),
      epoch: run.epoch,
      loss: formatDecimal(run.train_loss),
    });
    Object.assign(this.element.dataset, { outcome, help: description });
    this.element.setAttribute("aria-label", description);
    this.#thumbnail = diverged ? undefined : thumbnail;
    setText(this.#loss, diverged ? "∞" : thumbnail ? "" : formatDecimal(run.train_loss, 2));
    this.canvas.refresh();
  }
}

/** @param {HTMLElement} element */
export function mountWall(element) {
  /** @type {RunTile[]} */
  let tiles = [];
  /** @type {HTMLElement[]} */
  let summaryElements = [];
  let renderedId = "";

  /** @param {import("./state.js").ExperimentReport} report */
  function buildTiles({ id, runs, groups, seeds }) {
    renderedId = id;
    for (const tile of tiles) tile.canvas.dispose();
    tiles = runs.map((_, index) => new RunTile(index));
    summaryElements = groups.map(() => h("small"));
    element.classList.toggle("grouped", groups.length > 1);
    element.style.setProperty("--seeds", String(seeds));
    element.replaceChildren(
      ...groups.map(({ values }, index) => {
        const groupTiles = tiles
          .slice(index * seeds, (index + 1) * seeds)
          .map((tile) => tile.element);
        const name = getVariantLabel(values);
        return h(
          "div",
          { role: "group", "aria-label": name || null },
          name && h("p", {}, h("b", {}, name), summaryElements[index]),
          h("div", { class: "run-tiles" }, ...groupTiles),
        );
      }),
    );
  }

  experimentStore.watch(["view"], () =>
    element.classList.toggle("shows-outcome", experimentStore.state.view === "starts"),
  );
  experimentStore.watch(["report", "surfaces"], () => {
    const { report, surfaces } = experimentStore.state;
    if (!report) return;
    if (report.id !== renderedId) buildTiles(report);
    /** @type {RunThumbnail[]} */
    const thumbnails = [];
    for (const scene of surfaces) {
      for (const [fieldIndex, run] of scene.runs.entries())
        thumbnails[run] = { scene, field: sliceTensor(scene.fields, fieldIndex) };
    }
    for (const [index, run] of report.runs.entries()) tiles[index].update(run, thumbnails[index]);
    for (const [index, group] of report.groups.entries()) {
      const counts = { succeeded: group.succeeded, runs: report.seeds };
      const summary = [
        t("experiments.success.count", counts),
        formatConfidenceInterval(group),
      ].join(" · ");
      setText(summaryElements[index], group.interval ? summary : "");
    }
  });
}
