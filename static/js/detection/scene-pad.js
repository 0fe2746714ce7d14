/** Drawing on the scene. The server rasterizes the strokes where they are drawn. */

import { getPointerPosition } from "../core/dom.js";
import { SCENE_SIDE } from "./scene-drawing.js";
import { detectionStore } from "./state.js";

const MIN_POINT_DISTANCE = 0.8;
// Strokes are encoded in the stream's URL on reconnection, so the oldest points are dropped.
const MAX_POINTS = 220;

/** @param {HTMLCanvasElement} element @param {HTMLElement} clearButton */
export function mountScenePad(element, clearButton) {
  /** @type {number | null} */
  let activePointerId = null;

  /** @param {PointerEvent} event @param {boolean} isNewStroke */
  function addPoint(event, isNewStroke) {
    const position = getPointerPosition(event, element);
    const [x, y] = [position.x, position.y].map(
      (offset) => Math.round((10 * SCENE_SIDE * offset) / element.clientWidth) / 10,
    );
    const strokes = structuredClone(detectionStore.state.strokes) ?? [];
    const last = strokes.at(-1)?.at(-1);
    if (isNewStroke || !last) strokes.push([]);
    else if (Math.hypot(x - last[0], y - last[1]) < MIN_POINT_DISTANCE) return;
    strokes[strokes.length - 1].push([x, y]);
    if (strokes.flat().length > MAX_POINTS) strokes[0].shift();
    detectionStore.update({ strokes: strokes.filter((stroke) => stroke.length) });
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button || activePointerId !== null) return;
    activePointerId = event.pointerId;
    element.setPointerCapture(activePointerId);
    addPoint(event, true);
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId === activePointerId) addPoint(event, false);
  });
  element.addEventListener("lostpointercapture", () => {
    activePointerId = null;
  });
  clearButton.addEventListener("click", () => detectionStore.update({ strokes: null }));
  detectionStore.watch(["strokes"], () => {
    clearButton.hidden = !detectionStore.state.strokes;
  });
}
