/** Point editor: draws and erases points on the output plot by mouse, touch or keyboard. */

import { findElement, getPointerPosition, h, setElementBox } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { drawTicks, PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { getClassColour, getPalette } from "../drawing/palette.js";
import { createSwatch, drawPoint, getPointRadius } from "../drawing/points.js";
import {
  canConvertToDrawing,
  convertToDrawing,
  EXTENT,
  isDrawing,
  PEN_COUNT,
  Stroke,
  startDrawing,
} from "./drawn-data.js";

/** @typedef {{x: number, y: number}} Position */

// In pixels: distance between the points of a stroke, maximum random offset, eraser radius.
const [SPACING, JITTER, ERASER_RADIUS] = [11, 7, 18];
const SEND_INTERVAL_MS = 150;
const ERASER = -1;
/** @type {Record<string, number[]>} */
const ARROW_KEY_OFFSETS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const editor = findElement("#sketch");
const canvasElement = findElement("canvas", editor, HTMLCanvasElement);
const emptyHint = findElement(".drawing-hint", editor);
const canvas = new Canvas(canvasElement, drawOverlay);

let tool = 1;
/** If true, an empty overlay covers the session's data until the first point replaces it. */
let isBlank = false;
let removeUndoStep = () => {};
/** @type {Position | null} */
let cursor = null;
/**
 * Points drawn locally that the server has not confirmed yet.
 * @type {import("./drawn-data.js").DrawnPoint[]}
 */
let pendingPoints = [];
/** A stroke keeps its initial scale, because `state.surface` may not be updated yet.
 * @type {{stroke: Stroke, plotScale: PlotScale, lastPosition: Position, timer: number} | null} */
let activeStroke = null;
let pendingEditCount = 0;

function getPlotScale() {
  const { surface, spec } = state;
  if (!surface || (!isBlank && spec?.data.extent)) return surface;
  const { x, y, width, height } = surface.box;
  const square = { x: x + (width - height) / 2, y, width: height, height };
  return new PlotScale(square, [-EXTENT, EXTENT], [-EXTENT, EXTENT]);
}

/** @param {CanvasRenderingContext2D} context */
function drawOverlay(context) {
  const plotScale = activeStroke?.plotScale ?? getPlotScale();
  if (!plotScale) return;
  setElementBox(emptyHint, plotScale.box);
  if (isBlank) drawTicks(context, plotScale);
  plotScale.clip(context);
  context.fillStyle = getPalette().neutral;
  if (isBlank) context.fill();
  const radius = getPointRadius(
    isBlank ? 0 : (state.layout?.rows.train ?? 0),
    plotScale.box.height,
  );
  for (const { coordinates, label } of pendingPoints)
    drawPoint(context, plotScale.x(coordinates[0]), plotScale.y(coordinates[1]), label, {
      isClassification: true,
      radius,
    });
  if (!cursor) return;
  context.beginPath();
  context.arc(cursor.x, cursor.y, tool === ERASER ? ERASER_RADIUS : JITTER + 2, 0, 2 * Math.PI);
  context.strokeStyle = tool === ERASER ? getPalette().ink : getClassColour(tool);
  context.lineWidth = 1.5;
  context.stroke();
}

/** @param {boolean} value */
function setBlank(value) {
  isBlank = value;
  removeUndoStep();
  if (isBlank) removeUndoStep = session.addUndoStep(uncoverData);
  store.update({ trainingBlockedReason: isBlank ? t("runs.empty_sheet") : null });
  editor.classList.toggle("covering", isBlank);
  emptyHint.hidden = !isBlank;
  findElement("button", emptyHint).hidden = !canConvertToDrawing();
  if (isBlank && tool === ERASER) selectTool(1);
  if (isBlank && state.playing) session.pause();
  canvas.refresh();
}

function uncoverData() {
  if (isDrawing(state.spec?.data)) setBlank(false);
  else setVisible(false);
}

/** @param {Promise<unknown>} edit */
async function trackEdit(edit) {
  pendingEditCount++;
  try {
    await edit;
  } catch (error) {
    pendingPoints = [];
    if (!isDrawing(state.spec?.data)) setBlank(true);
    throw error;
  } finally {
    pendingEditCount--;
  }
}

/**
 * Apply the current tool at the stroke's last position.
 * @param {NonNullable<typeof activeStroke>} touch
 * @param {number} jitter
 */
function applyTool({ stroke, plotScale, lastPosition: position }, jitter) {
  if (tool === ERASER) {
    return stroke.erasePoints(
      ([dataX, dataY]) =>
        Math.hypot(plotScale.x(dataX) - position.x, plotScale.y(dataY) - position.y) <=
        ERASER_RADIUS,
    );
  }
  const sampleJitter = () => jitter * (2 * Math.random() - 1);
  const jittered = { x: position.x + sampleJitter(), y: position.y + sampleJitter() };
  if (!plotScale.contains(jittered)) return;
  const point = {
    coordinates: plotScale.toDataCoordinates(jittered).map((value) => Number(value.toFixed(3))),
    label: tool,
  };
  pendingPoints.push(point);
  if (!isBlank) return stroke.addPoint(point);
  setBlank(false);
  trackEdit(startDrawing([point]).then(() => session.play()));
}

/** @param {Position} position */
function beginStroke(position) {
  const [plotScale, stroke] = [getPlotScale(), new Stroke(() => setBlank(true))];
  if (!plotScale) return;
  // A new point may fall in the test split, so show that split.
  if (!isBlank && state.spec?.data.test_fraction) store.update({ showTest: true });
  activeStroke = {
    stroke,
    plotScale,
    lastPosition: position,
    timer: setInterval(() => trackEdit(stroke.sendChanges()), SEND_INTERVAL_MS),
  };
  applyTool(activeStroke, 0);
}

/** @param {Position | null} position */
function moveCursor(position) {
  cursor = position;
  canvas.refresh();
  // Pointer events are sparse during fast movement, so interpolate at SPACING intervals.
  while (activeStroke && position) {
    const [dx, dy] = [
      position.x - activeStroke.lastPosition.x,
      position.y - activeStroke.lastPosition.y,
    ];
    const fraction = SPACING / Math.hypot(dx, dy);
    if (fraction > 1) break;
    activeStroke.lastPosition = {
      x: activeStroke.lastPosition.x + dx * fraction,
      y: activeStroke.lastPosition.y + dy * fraction,
    };
    applyTool(activeStroke, JITTER);
  }
}

function endStroke() {
  if (!activeStroke) return;
  clearInterval(activeStroke.timer);
  trackEdit(activeStroke.stroke.sendChanges());
  activeStroke = null;
}

canvasElement.addEventListener("pointerdown", (event) => {
  if (!event.isPrimary || event.button || activeStroke) return;
  canvasElement.setPointerCapture(event.pointerId);
  beginStroke(getPointerPosition(event, canvasElement));
  moveCursor(getPointerPosition(event, canvasElement));
});
canvasElement.addEventListener(
  "pointermove",
  (event) => event.isPrimary && moveCursor(getPointerPosition(event, canvasElement)),
);
canvasElement.addEventListener("lostpointercapture", endStroke);
// A long press would open the context menu and cancel the stroke.
canvasElement.addEventListener("contextmenu", (event) => activeStroke && event.preventDefault());
for (const eventType of ["pointerleave", "blur"])
  canvasElement.addEventListener(eventType, () => moveCursor(null));

canvasElement.addEventListener("keydown", (event) => {
  const plotScale = getPlotScale();
  const [dx, dy] = ARROW_KEY_OFFSETS[event.key] ?? [0, 0];
  if (!plotScale || !(dx || dy || event.key === "Enter")) return;
  event.preventDefault();
  const { x, y, width, height } = plotScale.box;
  const from = cursor ?? { x: x + width / 2, y: y + height / 2 };
  const next = { x: from.x + (dx * width) / 20, y: from.y + (dy * height) / 20 };
  moveCursor(plotScale.contains(next) ? next : from);
  if (event.key !== "Enter") return;
  beginStroke(from);
  endStroke();
});

const penButtons = Array.from({ length: PEN_COUNT }, (_, label) => {
  const name = t("tables.draw.pen", { label });
  const attributes = { class: "icon-button", "aria-label": name, "data-help": name };
  return h("button", { ...attributes, onclick: () => selectTool(label) }, createSwatch(label));
});
const eraser = findElement(".eraser", editor);

/** @param {number} selectedTool A class index, or ERASER. */
function selectTool(selectedTool) {
  tool = selectedTool;
  for (const [label, pen] of penButtons.entries()) pen.ariaPressed = String(label === tool);
  eraser.ariaPressed = String(tool === ERASER);
}

/** @param {boolean} isVisible */
function setVisible(isVisible) {
  editor.hidden = !isVisible;
  if (!isVisible) setBlank(false);
  findElement("#draw").ariaPressed = String(isVisible);
}

export function openEditor() {
  setVisible(true);
  setBlank(!isDrawing(state.spec?.data));
  editor.scrollIntoView({ block: "center" });
  canvasElement.focus({ preventScroll: true });
}

export const toggleEditor = () => (editor.hidden ? openEditor() : setVisible(false));

findElement(".drawing-toolbar", editor).prepend(...penButtons);
selectTool(tool);
eraser.addEventListener("click", () => selectTool(ERASER));
findElement(".clear", editor).addEventListener("click", () => setBlank(true));
findElement(".done", editor).addEventListener("click", () => {
  setVisible(false);
  findElement("#draw").focus({ preventScroll: true });
});
findElement("button", emptyHint).addEventListener("click", async () => {
  if (!isDrawing(state.spec?.data)) await trackEdit(convertToDrawing());
  canvasElement.focus();
  setBlank(false);
});

let dataKey = JSON.stringify(state.spec?.data);
store.watch(["spec", "surface"], () => {
  const data = state.spec?.data;
  const [previousKey, currentKey] = [dataKey, JSON.stringify(data)];
  dataKey = currentKey;
  // Close the editor if another dataset or an undo replaced the drawing.
  if (previousKey && previousKey !== currentKey && !isDrawing(data) && !pendingEditCount)
    setVisible(false);
  const confirmedPoints = new Set(data?.inputs?.map(String));
  pendingPoints =
    activeStroke || pendingEditCount
      ? pendingPoints.filter(({ coordinates }) => !confirmedPoints.has(String(coordinates)))
      : [];
  findElement("button", emptyHint).hidden = !canConvertToDrawing();
  canvas.refresh();
});
store.watch(["theme"], () => {
  for (const [label, pen] of penButtons.entries()) pen.replaceChildren(createSwatch(label));
});
