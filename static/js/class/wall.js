/** A tile for every student. */

import { h, runWhileVisible, setText } from "../core/dom.js";
import { formatDecimal, formatPercent, t } from "../core/text.js";
import { Canvas } from "../drawing/canvas.js";
import { getItemTitle } from "./common.js";
import { drawLoss, drawRun } from "./run-preview.js";
import { classroomStore, listSectionStudents, runPreviews, scenes } from "./wall-stream.js";

/** @import { StudentEntry, RunPreview } from "./wall-stream.js" */

// Limit the repaints per animation frame to avoid dropped frames with many tiles.
const TILES_PER_FRAME = 8;

/** @type {Set<StudentTile>} */
const dirtyTiles = new Set();

function repaintDirtyTiles() {
  for (const tile of [...dirtyTiles].slice(0, TILES_PER_FRAME)) {
    dirtyTiles.delete(tile);
    tile.canvas.refresh();
  }
  if (dirtyTiles.size) requestAnimationFrame(repaintDirtyTiles);
}

class StudentTile {
  /** @type {StudentEntry | undefined} */
  #entry;
  /** @type {RunPreview | undefined} */
  #preview;
  #visible = false;
  #name = h("b");
  #statusBadge = h("span", { class: "flag" });
  #loss = h("span");
  #accuracy = h("span");
  #progressLabel = h("span", { class: "step" });
  #observer;

  /** @param {string} id */
  constructor(id) {
    const canvasElement = h("canvas");
    const metrics = h("span", { class: "numbers" }, this.#loss, this.#accuracy);
    const buttonAttributes = {
      type: "button",
      onclick: () => classroomStore.update({ selectedStudentId: id }),
    };
    this.element = h(
      "li",
      {},
      h(
        "button",
        buttonAttributes,
        this.#name,
        canvasElement,
        this.#statusBadge,
        metrics,
        this.#progressLabel,
      ),
    );
    this.canvas = new Canvas(canvasElement, (context, width, height) =>
      this.#drawPreview(context, width, height),
    );
    this.#observer = runWhileVisible(canvasElement, () => {
      this.#visible = true;
      this.#scheduleRepaint();
      return () => {
        this.#visible = false;
      };
    });
  }

  /** @param {CanvasRenderingContext2D} context @param {number} width @param {number} height */
  #drawPreview(context, width, height) {
    if (!this.#preview) return;
    const { scene: key, boundary, curve } = this.#preview;
    const scene = scenes.get(key ?? "");
    if (scene && boundary) drawRun(context, width, width, scene, boundary.field);
    const y = scene ? width + 3 : height / 4;
    drawLoss(context, { x: 0, y, width, height: height - y }, curve);
  }

  #scheduleRepaint() {
    if (!this.#visible) return;
    if (!dirtyTiles.size) requestAnimationFrame(repaintDirtyTiles);
    dirtyTiles.add(this);
  }

  /** @param {StudentEntry} entry @param {Record<string, string>} titles */
  update(entry, titles) {
    const { label, present, run, progress, trouble } = entry;
    if (this.#preview !== runPreviews.get(run?.session)) {
      this.#preview = runPreviews.get(run?.session);
      this.#scheduleRepaint();
    }
    if (entry === this.#entry) return;
    this.#entry = entry;
    const latest = progress.at(-1);
    const status = trouble ?? (present ? (run ? "" : "waiting") : "away");
    this.element.className = `${status} ${run?.state === "running" ? "running" : ""}`;
    setText(this.#name, label);
    setText(this.#statusBadge, status && t(`class.moods.${status}`));
    setText(this.#loss, run ? t("class.room.loss", { loss: formatDecimal(run.train_loss) }) : "");
    setText(
      this.#accuracy,
      run?.train_accuracy == null ? "" : formatPercent(run.train_accuracy, 0),
    );
    const progressText = latest && (latest.passed ? "✓" : `${latest.done}/${latest.total}`);
    setText(this.#progressLabel, latest ? `${progressText} ${getItemTitle(latest, titles)}` : "");
    this.#progressLabel.style.setProperty(
      "--done",
      formatPercent(latest?.total ? latest.done / latest.total : 0),
    );
  }

  remove() {
    this.canvas.dispose();
    this.#observer.disconnect();
    this.element.remove();
  }
}

/** @param {HTMLElement} wall @param {Record<string, string>} titles */
export function mountWall(wall, titles) {
  /** @type {Map<string, StudentTile>} */
  const tiles = new Map();
  classroomStore.watch(["students", "troubleFirst", "section"], () => {
    const [students, { troubleFirst }] = [listSectionStudents(), classroomStore.state];
    const ids = new Set(students.map(({ id }) => id));
    for (const [id, tile] of tiles) if (!ids.has(id) && tiles.delete(id)) tile.remove();
    wall.dataset.size = students.length > 40 ? "crowd" : students.length > 12 ? "class" : "few";
    const ordered = [...students];
    if (troubleFirst) ordered.sort((left, right) => Number(!left.trouble) - Number(!right.trouble));
    let next = wall.firstElementChild;
    for (const entry of ordered) {
      const tile = tiles.get(entry.id) ?? new StudentTile(entry.id);
      tiles.set(entry.id, tile);
      if (next === tile.element) next = next.nextElementSibling;
      else wall.insertBefore(tile.element, next);
      tile.update(entry, titles);
    }
  });
}
