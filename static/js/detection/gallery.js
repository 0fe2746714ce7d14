/** Thumbnails of test scenes with their boxes. A click selects one. */

import { findElement, h } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { Canvas } from "../drawing/canvas.js";
import { getDetectionColour, ScenePainter } from "./scene-drawing.js";
import { detectionStore, GALLERY_SIZE, SCENE_COUNT } from "./state.js";

const gallery = findElement(".scene-gallery");
const getSceneIndex = (/** @type {number} */ offset) =>
  (detectionStore.state.galleryStart + offset) % SCENE_COUNT;

const buttons = Array.from({ length: GALLERY_SIZE }, (_, offset) => {
  const element = h("canvas");
  const canvas = new Canvas(element, (context, size) => {
    /** @type {import("./state.js").Scene | undefined} */
    const scene = state["views.scene_gallery"]?.scenes?.[offset];
    if (!scene) return;
    const painter = new ScenePainter(context, size);
    painter.drawInk(scene);
    for (const detection of scene.detections)
      painter.strokeBox(detection.box, getDetectionColour(scene, detection), { width: 1.5 });
  });
  store.watch(["views.scene_gallery"], canvas.refresh);
  const onclick = () => detectionStore.update({ index: getSceneIndex(offset), strokes: null });
  return h("button", { type: "button", class: "scene-thumbnail", onclick }, element);
});
gallery.prepend(...buttons);

findElement(".more", gallery).addEventListener("click", () => {
  const start = getSceneIndex(GALLERY_SIZE);
  detectionStore.update({ galleryStart: start, index: start, strokes: null });
});

detectionStore.watch(["index", "strokes", "galleryStart"], () => {
  const { index, strokes } = detectionStore.state;
  buttons.forEach((button, offset) => {
    button.ariaLabel = t("detection.stage.scene", { number: getSceneIndex(offset) + 1 });
    button.ariaPressed = String(!strokes && getSceneIndex(offset) === index);
  });
});
