/** The network's boxes before suppression: YOLO's grid, or a sliding window's heat map. */

import { t } from "../core/text.js";
import { getPalette } from "../drawing/palette.js";
import { formatLabel, SCENE_SIDE } from "./scene-drawing.js";
import { detectionStore } from "./state.js";

/** @import { ScenePainter } from "./scene-drawing.js" */
/** @import { DetailedScene } from "./state.js" */

// The confidence is written in each cell only if the cell is at least this wide, in CSS pixels.
const MIN_LABELLED_CELL_SIZE = 40;

/** @param {number[]} box */
export const getBoxCentre = ([left, top, right, bottom]) => [
  (left + right) / 2,
  (top + bottom) / 2,
];

/** @param {DetailedScene} scene */
export const getGridSide = ({ candidates }) => Math.round(Math.sqrt(candidates.scores.length));

/** @param {ScenePainter} painter @param {DetailedScene} scene @param {number} selectedCell */
export function drawGrid(painter, scene, selectedCell) {
  const { accent, faint, ink, muted } = getPalette();
  const { labels, boxes, scores, confidences } = scene.candidates;
  const gridSide = getGridSide(scene);
  const cellSide = SCENE_SIDE / gridSide;
  const cells = scores.map((_, cell) => {
    const [left, top] = [(cell % gridSide) * cellSide, Math.floor(cell / gridSide) * cellSide];
    return [left, top, left + cellSide, top + cellSide];
  });
  painter.drawInk(scene, 0.4);
  cells.forEach((box, cell) => {
    painter.fillBox(box, accent, 0.3 * confidences[cell]);
    painter.strokeBox(box, faint, { width: 0.75 });
  });
  boxes.forEach((box, cell) => {
    const confidence = confidences[cell];
    const opacity = cell === selectedCell ? 1 : 0.14 + 0.86 * confidence;
    painter.strokeBox(box, accent, { width: 1 + 1.5 * confidence, opacity });
    painter.drawPoint(getBoxCentre(box), accent, { radius: 2.5 + 3 * confidence });
  });
  if (cellSide * painter.scale >= MIN_LABELLED_CELL_SIZE)
    cells.forEach((box, cell) => {
      const confidence = confidences[cell];
      painter.drawText(confidence.toFixed(2), box, confidence > 0.5 ? ink : muted);
    });
  painter.strokeBox(cells[selectedCell], ink, { width: 1.5 });
  painter.drawTag(String(labels[selectedCell]), boxes[selectedCell], accent, true);
}

/** @param {DetailedScene} scene @param {number} cell */
export function describeCell(scene, cell) {
  const { labels, scores, confidences } = scene.candidates;
  return t("detection.stage.cell", {
    label: labels[cell],
    confidence: confidences[cell].toFixed(2),
    probability: confidences[cell] ? (scores[cell] / confidences[cell]).toFixed(2) : "–",
    score: scores[cell].toFixed(2),
  });
}

/**
 * Draw the score of each window up to `lastWindow` at its centre.
 * @param {ScenePainter} painter @param {DetailedScene} scene @param {number} lastWindow
 */
export function drawHeatMap(painter, scene, lastWindow) {
  const { accent, ink, muted } = getPalette();
  const { labels, boxes, scores } = scene.candidates;
  const { stride, min_score: minScore } = detectionStore.state.options;
  painter.drawInk(scene, 0.4);
  boxes.slice(0, lastWindow + 1).forEach((box, index) => {
    const [x, y] = getBoxCentre(box);
    const surround = (/** @type {number} */ radius) => [
      x - radius,
      y - radius,
      x + radius,
      y + radius,
    ];
    painter.fillBox(surround(0.08), muted, 0.7);
    painter.fillBox(surround(stride / 2), accent, 0.8 * scores[index]);
  });
  const [box, score] = [boxes[lastWindow], scores[lastWindow]];
  const isDigit = score >= minScore;
  painter.strokeBox(box, isDigit ? accent : ink);
  painter.drawTag(
    isDigit ? formatLabel(labels[lastWindow], score) : t("detection.stage.background"),
    box,
    isDigit ? accent : ink,
  );
}

/**
 * Draw the boxes up to `lastSlot` that reach the minimum score, whether or not they are suppressed.
 * @param {ScenePainter} painter @param {DetailedScene} scene @param {number} lastSlot
 * @param {number} opacity
 */
export function drawConfidentBoxes(painter, { candidates }, lastSlot, opacity) {
  candidates.boxes.slice(0, lastSlot + 1).forEach((box, slot) => {
    if (candidates.scores[slot] >= detectionStore.state.options.min_score)
      painter.strokeBox(box, getPalette().accent, { width: 1, opacity });
  });
}
