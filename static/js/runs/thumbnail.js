/** A kept run's picture: its decision surface, or else its loss curve. */

import { drawLoss, drawRun } from "../class/run-preview.js";
import { h, runWhileVisible } from "../core/dom.js";
import { Canvas } from "../drawing/canvas.js";
import { fetchPreview } from "./state.js";

/** The preview is fetched when the canvas first becomes visible. @param {string} runId */
export function createRunThumbnail(runId) {
  const element = h("canvas", { class: "run-thumbnail" });
  const observer = runWhileVisible(element, () => {
    observer.disconnect();
    fetchPreview(runId).then(({ scene, boundary, history }) => {
      new Canvas(element, (context, width, height) =>
        scene
          ? drawRun(context, width, height, scene, boundary.field)
          : drawLoss(context, { x: 0, y: 0, width, height }, history.train_loss),
      );
    });
  });
  return element;
}
