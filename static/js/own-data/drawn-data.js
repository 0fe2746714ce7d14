/** Converts drawn points to inline spec data, and applies pen and eraser edits to it. */

import { showToast } from "../controls/toast.js";
import { requestJson } from "../core/api.js";
import { session } from "../core/session.js";
import { state } from "../core/store.js";
import { t } from "../core/text.js";
import { changeData } from "../playground/change-data.js";

/** @import { Spec } from "../core/types.js" */
/** @typedef {{coordinates: number[], label: number}} DrawnPoint */

export const EXTENT = 6;
export const PEN_COUNT = 5;
// The maximum number of points that the output plot shows.
const MAX_POINTS = 1000;

const createRange = (/** @type {number} */ length) => Array.from({ length }, (_, index) => index);

/**
 * Whether `data` is editable: inline 2D classification data with classes 0 to n - 1.
 * @param {Spec["data"] | undefined} data
 */
export const isDrawing = (data) =>
  Boolean(data?.extent && data.task === "classification" && data.inputs[0].length === 2) &&
  String(data?.classes) === String(createRange(data?.classes?.length)) &&
  data?.targets.every((/** @type {unknown} */ label) => data.classes.includes(label));

/** Whether the current dataset can be converted to a drawing. */
export function canConvertToDrawing() {
  const { classes, columns, standardized, rows } = state.layout ?? {};
  if (!classes || !rows || columns?.length !== 2 || standardized) return false;
  return classes.length <= PEN_COUNT && rows.train + rows.validation + rows.test <= MAX_POINTS;
}

/** @param {DrawnPoint[]} points @param {number} classes Minimum class count. */
function toInlineData(points, classes) {
  // Batch normalization needs at least two samples.
  const hasBatchNorm = state.spec?.network.hidden.some((layer) => layer.batch_norm);
  const rows = hasBatchNorm && points.length === 1 ? [...points, ...points] : points;
  return {
    inputs: rows.map(({ coordinates }) => coordinates),
    targets: rows.map(({ label }) => label),
    classes: createRange(Math.max(classes, ...rows.map(({ label }) => label + 1))),
  };
}

/** @param {DrawnPoint[]} points @param {object} [settings] */
export function startDrawing(points, settings = {}) {
  const isPlanar = state.layout?.columns.length === 2;
  return changeData(
    ({ features }) => ({
      task: "classification",
      extent: EXTENT,
      ...toInlineData(points, 2),
      ...(isPlanar && { features }),
      ...settings,
    }),
    "classification",
  );
}

/** Convert the session's dataset to a drawing, preserving its splits. */
export async function convertToDrawing() {
  const { train, validation, test, bounds } = await requestJson("GET", `${session.path}/data`);
  const labels = [...train.targets, ...validation.targets, ...test.targets];
  const points = [...train.inputs, ...validation.inputs, ...test.inputs].map(
    (coordinates, row) => ({
      coordinates,
      label: labels[row],
    }),
  );
  await startDrawing(points, {
    extent: Math.max(...bounds.flat().map(Math.abs)),
    validation_fraction: validation.targets.length / points.length,
    test_fraction: test.targets.length / points.length,
  });
}

/** One pen or eraser gesture, from pointer down to pointer up. It forms one undo step. */
export class Stroke {
  /** @type {DrawnPoint[]} */
  #addedPoints = [];
  /** @type {((coordinates: number[]) => boolean)[]} */
  #erasePredicates = [];
  #onEmpty;

  /**
   * @param {() => void} onEmpty Called instead of erasing all points, since the spec requires one.
   */
  constructor(onEmpty) {
    this.#onEmpty = onEmpty;
  }

  /** @param {DrawnPoint} point */
  addPoint(point) {
    this.#addedPoints.push(point);
  }

  /** @param {(coordinates: number[]) => boolean} shouldErase */
  erasePoints(shouldErase) {
    this.#erasePredicates.push(shouldErase);
  }

  /** Send the pending changes. The weights are preserved unless a class is added. */
  async sendChanges() {
    if (this.#addedPoints.length || this.#erasePredicates.length)
      await session.patch(({ data }) => this.#buildPatch(data), { gesture: this });
  }

  /** @param {Spec["data"]} data The latest data, which can be newer than the last frame. */
  #buildPatch(data) {
    const [added, erased] = [this.#addedPoints.splice(0), this.#erasePredicates.splice(0)];
    if (!isDrawing(data)) return {};
    /** @type {number[][]} */
    const inputRows = data.inputs;
    const points = inputRows
      .map((coordinates, row) => ({ coordinates, label: data.targets[row] }))
      .filter(({ coordinates }) => !erased.some((shouldErase) => shouldErase(coordinates)));
    const capacity = Math.max(MAX_POINTS - points.length, 0);
    if (added.length > capacity) showToast(t("tables.draw.full", { most: MAX_POINTS }));
    // The test split is the last rows, so insert at random indices to mix the strokes.
    for (const point of added.slice(0, capacity))
      points.splice(Math.floor(Math.random() * (points.length + 1)), 0, point);
    if (points.length) return { data: toInlineData(points, data.classes.length) };
    this.#onEmpty();
    return {};
  }
}
