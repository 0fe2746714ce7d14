/** The Network panel: diagram layout, and pointer and keyboard selection of units and edges. */

import { isUsable } from "../controls/visibility.js";
import { findElement, getPointerPosition, getZoomFactor, h, setElementBox } from "../core/dom.js";
import { getFeatureLabel } from "../core/feature-labels.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { Canvas } from "../drawing/canvas.js";
import { drawDiagram } from "./diagram.js";
import { DiagramGeometry, MAX_DRAWN_UNITS, MIN_COLUMN_WIDTH } from "./geometry.js";
import { mountLayerControls } from "./layers.js";
import { getUnitLabel, UnitCard } from "./unit-card.js";

/** @import { NetworkItem } from "../core/types.js" */

const HEADER_HEIGHT = 58;
const ARROW_KEY_OFFSETS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/**
 * Return the labels of the input units and of the output units.
 * @param {import("../core/types.js").Layout} layout
 */
function getInputOutputLabels({ features, classes, shapes, target_names }) {
  const [outputs] = shapes[shapes.length - 1];
  const outputNames = classes?.length === outputs ? classes : outputs > 1 ? target_names : [];
  return [features, outputNames].map((names) =>
    names.length > MAX_DRAWN_UNITS ? [] : names.map(getFeatureLabel),
  );
}

/**
 * @param {HTMLElement} container
 * @param {{width: number, height: number}} viewport Visible size, passed in to avoid a forced
 *   reflow.
 */
function layOutDiagram(container, viewport) {
  const { layout } = state;
  if (!layout) return;
  const sizes = layout.shapes.map(([units]) => units);
  const names = getInputOutputLabels(layout);
  const [left, right] = names.map((sideLabels) => {
    const widths = sideLabels.map((name) =>
      [...name].reduce((sum, character) => sum + (character > "\u2e80" ? 12.5 : 6.6), 14),
    );
    return Math.min(Math.max(...widths, 14), viewport.width * 0.28);
  });
  const minWidth = Math.round(left + right + (sizes.length - 0.5) * MIN_COLUMN_WIDTH);
  const width = Math.max(viewport.width, minWidth);
  container.style.minWidth = `${minWidth}px`;
  const box = {
    x: left,
    y: HEADER_HEIGHT,
    width: width - left - right,
    height: viewport.height - HEADER_HEIGHT - 4,
  };
  const diagram = new DiagramGeometry(sizes, box);
  const labels = names.flatMap((sideLabels, sideIndex) =>
    sideLabels.map((name, unit) => {
      const unitBox = diagram.getUnitBox(sideIndex ? sizes.length - 1 : 0, unit);
      const label = h(
        "span",
        {
          class: `${sideIndex ? "after" : "before"}${!sideIndex && layout.usable_features.length ? " math" : ""}`,
          title: name,
        },
        name,
      );
      return setElementBox(label, {
        x: sideIndex ? unitBox.x + unitBox.width + 6 : 0,
        y: unitBox.y + unitBox.height / 2 - 14,
        width: (sideIndex ? right : left) - 6,
        height: 28,
      });
    }),
  );
  const captions = [0, sizes.length - 1].map((layer) => {
    const text = diagram.isWide(layer)
      ? String(sizes[layer])
      : t(layer ? "playground.output" : "playground.inputs");
    const x = Math.max(Math.min(diagram.getCentreX(layer) - 24, width - 48), 0);
    return setElementBox(h("span", { class: "caption" }, text), { x, y: 6, width: 48, height: 18 });
  });
  findElement(".unit-labels", container).replaceChildren(...labels, ...captions);
  store.update({ diagram });
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  const container = findElement(".stage", panel);
  const element = findElement("canvas.diagram", container, HTMLCanvasElement);
  const canvas = new Canvas(
    element,
    (context) => state.diagram && drawDiagram(context, state.diagram, card.item),
  );
  const card = new UnitCard(canvas.refresh);

  /** @param {NetworkItem} part */
  function getAnchorRect({ layer, unit }) {
    const [box, origin] = [state.diagram?.getUnitBox(layer, unit), element.getBoundingClientRect()];
    const [x, y, width, height] = [box?.x, box?.y, box?.width, box?.height].map(
      (length) => (length ?? 0) * getZoomFactor(element),
    );
    return new DOMRect(origin.x + x, origin.y + y, width, height);
  }

  /** @param {NetworkItem | null} item */
  function previewItem(item) {
    element.style.cursor = item ? "pointer" : "";
    if (!state.inspecting) card.showPreview(item, item ? getAnchorRect(item) : undefined);
  }

  /** @param {NetworkItem} item */
  function selectItem(item) {
    store.update({ selected: item });
    if (state.inspecting) return;
    if (isUsable(findElement("[data-control=weights]", panel)))
      card.openEditor(item, getAnchorRect(item));
    else previewItem(item);
  }

  /** @param {PointerEvent | MouseEvent} event */
  const getItemAtPointer = (event) =>
    state.diagram?.hitTest(
      getPointerPosition(event, element),
      matchMedia("(hover: hover)").matches ? 6 : 14,
    ) ?? null;
  element.addEventListener(
    "pointermove",
    (event) => event.pointerType !== "touch" && previewItem(getItemAtPointer(event)),
  );
  for (const eventType of ["pointerleave", "blur"])
    element.addEventListener(eventType, () => previewItem(null));
  element.addEventListener("click", (event) => {
    const item = getItemAtPointer(event);
    if (item) selectItem(item);
  });

  let cursor = { layer: 1, unit: 0 };
  element.addEventListener("keydown", (event) => {
    const [sizes, step] = [
      state.diagram?.sizes ?? [],
      ARROW_KEY_OFFSETS[/** @type {"ArrowUp"} */ (event.key)],
    ];
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    const clampIndex = (/** @type {number} */ value, /** @type {number} */ size) =>
      Math.max(Math.min(value, size - 1), 0);
    const layer = clampIndex(cursor.layer + (step?.[0] ?? 0), sizes.length);
    if (!sizes[layer]) return;
    cursor = { layer, unit: clampIndex(cursor.unit + (step?.[1] ?? 0), sizes[layer]) };
    findElement(".visually-hidden", container).textContent = getUnitLabel(
      cursor.layer,
      cursor.unit,
    );
    if (step && !state.inspecting) previewItem(cursor);
    else selectItem(cursor);
  });

  const [scroller, viewport] = [container.parentElement ?? container, { width: 0, height: 0 }];
  const observer = new ResizeObserver(() => {
    Object.assign(viewport, { width: scroller.clientWidth, height: container.clientHeight });
    layOutDiagram(container, viewport);
  });
  for (const box of [scroller, container]) observer.observe(box);
  let shapeKey = "";
  store.watch(["layout"], () => {
    if (shapeKey !== String(state.layout?.shapes)) {
      card.close();
      store.update({ selected: null });
    }
    shapeKey = String(state.layout?.shapes);
    layOutDiagram(container, viewport);
  });
  store.watch(["diagram", "views.weights", "views.units"], canvas.refresh);
  session.subscribe("weights", {});
  const subscribeToUnits = () =>
    session.subscribe("units", { axes: state.axes, widest: MAX_DRAWN_UNITS });
  subscribeToUnits();
  store.watch(["axes"], subscribeToUnits);
  mountLayerControls(panel);
}
