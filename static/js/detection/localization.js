/** Localization: the outputs beside their targets, and the overlap and key points on the scene. */

import { findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { getPalette } from "../drawing/palette.js";
import { getBoxCentre } from "./candidates.js";
import { getDetectionColour, SCENE_SIDE } from "./scene-drawing.js";

/** @import { ScenePainter } from "./scene-drawing.js" */
/** @import { DetailedScene, Scene, SceneObject } from "./state.js" */

const OUTPUT_NAMES = "class x y width height top_x top_y bottom_x bottom_y".split(" ");

const rows = OUTPUT_NAMES.map((name) =>
  h(
    "tr",
    {},
    h("th", { scope: "row" }, t(`detection.outputs.${name}`)),
    h("td"),
    h("td"),
    h("td", {}, name !== "class" && h("span", { class: "output-bar" })),
  ),
);
findElement(".box-outputs tbody").append(...rows);

/** Return the values of `OUTPUT_NAMES`. @param {SceneObject} object */
function listOutputs({ label, box, key_points: keyPoints = [] }) {
  const coordinates = [...getBoxCentre(box), box[2] - box[0], box[3] - box[1], ...keyPoints.flat()];
  return [label, ...coordinates.map((coordinate) => coordinate / SCENE_SIDE)];
}

/** @param {DetailedScene} scene */
export function renderOutputs({ candidates, detections, objects }) {
  const columns = [{ ...detections[0], box: candidates.boxes[0] }, objects[0]].map((object) =>
    object ? listOutputs(object) : [],
  );
  rows.forEach((row, index) => {
    ["--output", "--target"].forEach((property, column) => {
      const value = columns[column][index];
      setText(row.cells[column + 1], value == null ? "–" : value.toFixed(index ? 2 : 0));
      row.style.setProperty(property, String(value ?? -1));
    });
  });
}

/** Shade the intersection of the two boxes. @param {ScenePainter} painter @param {Scene} scene */
export function drawOverlap(painter, scene) {
  const [[detection], [object]] = [scene.detections, scene.objects];
  if (!detection?.iou) return;
  const intersection = detection.box.map((edge, index) =>
    (index < 2 ? Math.max : Math.min)(edge, object.box[index]),
  );
  painter.fillBox(intersection, getDetectionColour(scene, detection), 0.2);
}

/** @param {ScenePainter} painter @param {Scene} scene */
export function drawKeyPoints(painter, scene) {
  const [[detection], [object]] = [scene.detections, scene.objects];
  for (const point of object?.key_points ?? [])
    painter.drawPoint(point, getPalette().muted, { hollow: true });
  for (const point of detection?.key_points ?? [])
    painter.drawPoint(point, getDetectionColour(scene, detection), { radius: 6 });
}
