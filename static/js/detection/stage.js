/** The selected scene twice: with the network's raw outputs, and with the final boxes. */

import { findElement, getPointerPosition, setText } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { formatCount, t, translate } from "../core/text.js";
import { Canvas } from "../drawing/canvas.js";
import { WindowPlayer } from "../images/explorers/window-player.js";
import {
  describeCell,
  drawConfidentBoxes,
  drawGrid,
  drawHeatMap,
  getGridSide,
} from "./candidates.js";
import { drawKeyPoints, drawOverlap, renderOutputs } from "./localization.js";
import { ScenePainter } from "./scene-drawing.js";
import { mountScenePad } from "./scene-pad.js";
import { detectionStore, getMethod, getScene } from "./state.js";

/** @import { DetailedScene } from "./state.js" */

const stage = findElement(".stage");
const [candidatesElement, resultElement] = [".candidates", ".result"].map((selector) =>
  findElement(`${selector} canvas`, stage, HTMLCanvasElement),
);
const player = new WindowPlayer(stage, render, { tickMs: 45, maxTicks: 300 });
/** As fractions of the canvas. @type {number[] | null} */
let pointerPosition = null;

const isScanning = () => getMethod() === "window" && player.position !== null;

/** Return the cell under the pointer, or else the best one. @param {DetailedScene} scene */
function getSelectedCell(scene) {
  const [{ scores }, side] = [scene.candidates, getGridSide(scene)];
  if (!pointerPosition) return scores.indexOf(Math.max(...scores));
  const [column, row] = pointerPosition.map((fraction) =>
    Math.max(0, Math.min(Math.floor(fraction * side), side - 1)),
  );
  return row * side + column;
}

/** @param {HTMLCanvasElement} element @param {(painter: ScenePainter, scene: DetailedScene) => void} draw */
const createSceneCanvas = (element, draw) =>
  new Canvas(element, (context, size) => {
    const scene = getScene();
    if (scene) draw(new ScenePainter(context, size), scene);
  });

const canvases = [
  createSceneCanvas(candidatesElement, (painter, scene) => {
    if (getMethod() === "window") drawHeatMap(painter, scene, player.index);
    else drawGrid(painter, scene, getSelectedCell(scene));
  }),
  createSceneCanvas(resultElement, (painter, scene) => {
    painter.drawInk(scene);
    painter.drawTrueBoxes(scene);
    if (isScanning()) return drawConfidentBoxes(painter, scene, player.index, 0.8);
    if (getMethod() === "localization") drawOverlap(painter, scene);
    else drawConfidentBoxes(painter, scene, Infinity, 0.25);
    painter.drawDetections(scene);
    if (getMethod() === "localization") drawKeyPoints(painter, scene);
  }),
];

/** @param {DetailedScene} scene */
function describeResult({ candidates, detections }) {
  if (getMethod() === "localization") return t("detection.stage.overlap");
  const count = candidates.scores
    .slice(0, isScanning() ? player.index + 1 : undefined)
    .filter((score) => score >= detectionStore.state.options.min_score).length;
  return t(`detection.stage.${isScanning() ? "so_far" : "kept"}`, {
    count,
    kept: detections.length,
  });
}

function render() {
  const [method, scene, refusal] = [getMethod(), getScene(), state["views.detections"]?.refusal];
  setText(findElement(".scene-error", stage), refusal ? translate(refusal) : "");
  setText(findElement("h2", stage), t(`detection.methods.${method}`));
  setText(findElement(".summary", stage), t(`detection.about.${method}`));
  setText(findElement(".candidates h3", stage), t(`detection.stage.outputs.${method}`));
  for (const canvas of canvases) canvas.refresh();
  if (!scene) return;
  player.setWindowCount(scene.candidates.scores.length);
  if (method === "localization") renderOutputs(scene);
  setText(findElement(".result h3", stage), describeResult(scene));
  setText(
    findElement("[data-testid=passes]", stage),
    formatCount(method === "window" ? player.index + 1 : 1),
  );
  setText(
    findElement(".candidates figcaption", stage),
    method === "yolo"
      ? describeCell(scene, getSelectedCell(scene))
      : t(`detection.stage.captions.${method}`),
  );
}

for (const type of /** @type {const} */ (["pointerdown", "pointermove"]))
  candidatesElement.addEventListener(type, (event) => {
    const { x, y } = getPointerPosition(event, candidatesElement);
    pointerPosition = [x, y].map((offset) => offset / candidatesElement.clientWidth);
    render();
  });
candidatesElement.addEventListener("mouseleave", () => {
  pointerPosition = null;
  render();
});

mountScenePad(resultElement, findElement(".clear-drawing", stage));
store.watch(["views.detections", "layout"], render);
