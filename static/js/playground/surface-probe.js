/** Shows the prediction under the pointer. Clicking a data point dispatches "point". */

import { getPointerAnchor, hideTooltip, showTooltip } from "../controls/tooltip.js";
import { requestJson } from "../core/api.js";
import { getPointerPosition, h } from "../core/dom.js";
import { session } from "../core/session.js";
import { dispatch, state, store } from "../core/store.js";
import { formatDecimal, formatPercent, formatSignificant, getDataLabel } from "../core/text.js";
import { interpretOutputs } from "../drawing/outputs.js";
import { createSwatch, getPointCoordinates } from "../drawing/points.js";

const REQUEST_INTERVAL_MS = 80;
const MAX_ENTRIES = 6;

/**
 * Build an input row from the plotted coordinates `values`; other columns use `layout.typical`.
 * @param {import("../core/types.js").Layout} layout
 * @param {number[]} values
 */
function buildInputRow({ columns, typical }, values) {
  return columns.map(({ categories }, index) => {
    const value = values[columns.length === 1 ? 0 : state.axes.indexOf(index)] ?? typical[index];
    return categories?.[Math.max(Math.min(Math.round(value), categories.length - 1), 0)] ?? value;
  });
}

/**
 * @param {import("../core/types.js").Layout} layout
 * @param {(number | string)[]} row
 * @param {number[]} outputs
 */
function createTooltipContent(layout, row, outputs) {
  const { columns } = layout;
  const { isProbability, isPerClass, entries } = interpretOutputs(layout, outputs, MAX_ENTRIES);
  const coordinateLabels = (columns.length === 1 ? [0] : state.axes).map((axis) => {
    const value = row[axis];
    return `${getDataLabel(columns[axis].name)} = ${typeof value === "number" ? formatSignificant(value) : value}`;
  });
  return h(
    "div",
    { class: "reading" },
    h("small", {}, coordinateLabels.join(", ")),
    ...entries.map(({ index, name, value }) =>
      h(
        "p",
        {},
        isPerClass && createSwatch(index),
        h("span", {}, name),
        h("b", {}, isProbability ? formatPercent(value) : formatDecimal(value)),
      ),
    ),
  );
}

/**
 * Return the split and row index of the nearest drawn point within 16 pixels.
 * @param {{x: number, y: number}} position
 */
function findNearestPoint({ x, y }) {
  const { surface, showTest, "views.points": points } = state;
  let [minDistance, nearestPoint] = [
    16,
    /** @type {{part: string, sample: number} | null} */ (null),
  ];
  for (const part of surface && points?.train ? ["train", ...(showTest ? ["test"] : [])] : []) {
    for (const index of points[part].targets.values.keys()) {
      const [dataX, dataY] = getPointCoordinates(points[part], index);
      const distance = Math.hypot((surface?.x(dataX) ?? 0) - x, (surface?.y(dataY) ?? 0) - y);
      if (distance < minDistance)
        [minDistance, nearestPoint] = [
          distance,
          { part, sample: points[part].indices.values[index] },
        ];
    }
  }
  return nearestPoint;
}

/** @param {HTMLElement} element */
export function mountProbe(element) {
  /** @type {MouseEvent | null} */
  let pointer = null;
  let [isBusy, isStale] = [false, false];

  async function requestPrediction() {
    const { layout, surface } = state;
    isStale = isBusy;
    if (isBusy || !pointer || !layout || !surface) return;
    const position = getPointerPosition(pointer, element);
    if (!surface.contains(position)) return hideTooltip();
    const row = buildInputRow(layout, surface.toDataCoordinates(position));
    isBusy = true;
    // Ignore request errors: the status line already reports a lost connection.
    const response = await requestJson("POST", `${session.path}/predict`, { inputs: [row] }).catch(
      () => null,
    );
    if (response && pointer)
      showTooltip(
        createTooltipContent(layout, row, response.outputs[0]),
        getPointerAnchor(pointer),
        "beside",
      );
    setTimeout(() => {
      isBusy = false;
      if (isStale) requestPrediction();
    }, REQUEST_INTERVAL_MS);
  }

  /** @param {MouseEvent | null} event */
  function trackPointer(event) {
    pointer = event;
    if (event) requestPrediction();
    else hideTooltip();
  }

  element.addEventListener(
    "pointermove",
    (event) => event.pointerType !== "touch" && trackPointer(event),
  );
  element.addEventListener(
    "pointerleave",
    (event) => event.pointerType !== "touch" && trackPointer(null),
  );
  for (const eventType of ["pointerdown", "scroll"])
    document.addEventListener(
      eventType,
      () => {
        pointer = null;
      },
      true,
    );
  element.addEventListener("click", (event) => {
    trackPointer(event);
    const point = findNearestPoint(getPointerPosition(event, element));
    if (point) dispatch("point", point);
  });
  store.watch(["status"], requestPrediction);
}
