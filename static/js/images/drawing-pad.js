/** Drawing pad. Sends strokes, which the server centres, scales and rasterizes. */

import { findElement, getPointerPosition } from "../core/dom.js";
import { Canvas } from "../drawing/canvas.js";
import { getPalette } from "../drawing/palette.js";
import { imagesStore } from "./state.js";

const PAD_SIZE = 200;
const STROKE_WIDTH = 13;
// Strokes are encoded in the stream's URL on reconnection, so their size is limited.
const [MAX_STROKES, MAX_POINTS] = [24, 100];

/** @param {number[][][]} strokes */
function downsampleStrokes(strokes) {
  const stride = Math.ceil(strokes.flat().length / MAX_POINTS);
  return strokes.map((stroke) =>
    stroke.filter((_, index) => index % stride === 0 || index === stroke.length - 1),
  );
}

/** @param {HTMLElement} pad */
export function mountDrawingPad(pad) {
  const [element, clearButton] = [
    findElement(":scope > canvas", pad, HTMLCanvasElement),
    findElement(".clear", pad),
  ];
  /** @type {number[][][]} */
  let strokes = [];
  /** @type {number | null} */
  let activePointerId = null;
  const canvas = new Canvas(element, (context, width) => {
    context.scale(width / PAD_SIZE, width / PAD_SIZE);
    const style = { strokeStyle: getPalette().ink, lineCap: "round", lineJoin: "round" };
    Object.assign(context, { ...style, lineWidth: STROKE_WIDTH });
    context.beginPath();
    for (const stroke of strokes) {
      context.moveTo(stroke[0][0], stroke[0][1] - 0.01);
      for (const [x, y] of stroke) context.lineTo(x, y);
    }
    context.stroke();
  });
  const extendStroke = (/** @type {PointerEvent} */ event) => {
    const { x, y } = getPointerPosition(event, element);
    const toPadCoordinate = (/** @type {number} */ offset) =>
      Math.max(0, Math.min(Math.round((offset / element.clientWidth) * PAD_SIZE), PAD_SIZE));
    strokes[strokes.length - 1].push([toPadCoordinate(x), toPadCoordinate(y)]);
    imagesStore.update({ image: { strokes: downsampleStrokes(strokes) }, target: null });
  };
  element.onpointerdown = (event) => {
    if (event.button || activePointerId !== null) return;
    activePointerId = event.pointerId;
    element.setPointerCapture(activePointerId);
    pad.classList.add("drawing");
    strokes = [...strokes.slice(1 - MAX_STROKES), []];
    extendStroke(event);
  };
  element.onpointermove = (event) =>
    event.pointerId === activePointerId && strokes.length && extendStroke(event);
  element.onlostpointercapture = () => {
    activePointerId = null;
  };
  clearButton.onclick = () => {
    strokes = [];
    pad.classList.add("blank");
    canvas.refresh();
  };
  imagesStore.watch(["image"], () => {
    const hasStrokes = Boolean(imagesStore.state.image.strokes);
    if (!hasStrokes) strokes = [];
    clearButton.hidden = !hasStrokes;
    pad.classList.toggle("blank", hasStrokes && !strokes.length);
    pad.classList.toggle("drawing", hasStrokes);
    canvas.refresh();
  });
}
