/** State shared by the detection panels: the selected scene or drawing, and the thresholds. */

import { requestJson } from "../core/api.js";
import { session } from "../core/session.js";
import { Store, state } from "../core/store.js";

/**
 * @typedef {"localization" | "window" | "yolo"} Method
 * @typedef {{label: number, box: number[], key_points?: number[][]}} SceneObject
 * @typedef {SceneObject & {score: number, slot: number, iou: number, correct: boolean}} Detection
 * @typedef {{pixels: {values: Uint8Array}, objects: SceneObject[], detections: Detection[]}} Scene
 * @typedef {{labels: number[], boxes: number[][], scores: number[], confidences: number[]}} Candidates
 * @typedef {Scene & {candidates: Candidates}} DetailedScene
 * @typedef {object} DetectionState
 * @property {number} index The selected scene.
 * @property {number[][][] | null} strokes A drawing that replaces it, in the scene's pixels.
 * @property {number} galleryStart
 * @property {{min_score: number, max_iou: number, stride: number}} options
 */

export const SCENE_COUNT = 100;
export const GALLERY_SIZE = 8;

/** @type {Store<DetectionState>} */
export const detectionStore = new Store(
  /** @type {DetectionState} */ ({
    index: 0,
    strokes: null,
    galleryStart: 0,
    options: { min_score: 0.3, max_iou: 0.3, stride: 2 },
  }),
);

export const detectionCatalog = requestJson("GET", "api/detection");

/** @returns {Method} */
export function getMethod() {
  const output = state.layout?.output ?? "grid";
  if (output === "box") return "localization";
  return output === "grid" ? "yolo" : "window";
}

/** @returns {DetailedScene | null} */
export const getScene = () =>
  state["views.detections"]?.candidates ? state["views.detections"] : null;

detectionStore.watch(["index", "strokes", "options"], () => {
  const { index, strokes, options } = detectionStore.state;
  session.subscribe("detections", { ...options, index, strokes });
});

detectionStore.watch(["galleryStart", "options"], () => {
  const { galleryStart, options } = detectionStore.state;
  session.subscribe("scene_gallery", { ...options, start: galleryStart, count: GALLERY_SIZE });
});
