/** The projection of a cell to the pixels, beside the top patches of its feature map. */

import { findElement, h, setText } from "../../core/dom.js";
import { sliceTensor } from "../../core/frames.js";
import { state } from "../../core/store.js";
import { t } from "../../core/text.js";
import { getView } from "../../views/tab.js";
import { getClassLabel, imagesStore } from "../state.js";
import {
  cropSquare,
  enableArrowNavigation,
  getGroupButtonAttributes,
  ImageTile,
  resizeList,
} from "../tile.js";
import {
  createSign,
  getWindowSquare,
  listIndexOptions,
  listLayerOptions,
  subscribeWhileVisible,
  syncOptions,
  TileFigure,
} from "./common.js";

/** @param {string} key @param {Record<string, unknown>} [values] */
const getText = (key, values) => t(`explorers.deconvolution.${key}`, values);

/** Return the selected layer and unit, after updating the options. @param {HTMLElement} explorer */
function getSelectedUnit(explorer) {
  const shapes = state.layout?.shapes ?? [];
  const outputLayer = shapes.length - 1;
  const layers = [
    ...listLayerOptions(),
    /** @type {[number, string]} */ ([outputLayer, t("explorers.panel.output")]),
  ];
  const layer = syncOptions(explorer, "layer", layers, listLayerOptions("conv").at(-1)?.[0]);
  const units = listIndexOptions(shapes[layer][0]);
  if (layer === outputLayer) for (const option of units) option[1] = getClassLabel(option[0]);
  return { layer, unit: syncOptions(explorer, "unit", units) };
}

/** Create a button that shows a patch above its projection. @param {number} position */
function createPatchButton(position) {
  const [patch, projection] = [new ImageTile(), new ImageTile()];
  const onclick = () => {
    const view = getView("top_projections");
    if (view)
      imagesStore.update({ image: { part: view.part, index: view.indexes.values[position] } });
  };
  const label = t("images.patches.open", { number: position + 1 });
  const attributes = { ...getGroupButtonAttributes(position), "aria-label": label, onclick };
  return { patch, projection, element: h("button", attributes, patch.element, projection.element) };
}

/** @param {HTMLElement} explorer */
function mountTopProjections(explorer) {
  const [caption, list] = [h("p", { class: "caption" }), h("div")];
  /** @type {ReturnType<typeof createPatchButton>[]} */
  const pairs = [];
  findElement(".patches", explorer).append(caption, list);
  enableArrowNavigation(list);
  /** @param {any} view */
  function render({ pixels, projections, boxes, white, searched }) {
    setText(caption, getText("top", { searched }));
    resizeList(list, pairs, pixels.shape[0], createPatchButton);
    for (const [position, { patch, projection }] of pairs.entries()) {
      const [square, side] = [boxes?.[position], pixels.shape[1]];
      const crop = square?.size < side ? square : { top: 0, left: 0, size: side };
      patch.drawImage(cropSquare(sliceTensor(pixels, position), crop), white);
      projection.drawSigned(cropSquare(sliceTensor(projections, position), crop));
    }
  }
  const getParams = () => getSelectedUnit(explorer);
  explorer.addEventListener(
    "change",
    subscribeWhileVisible(explorer, "top_projections", getParams, render),
  );
}

/** @param {HTMLElement} explorer */
export default function mount(explorer) {
  const [picture, map, projection] = [
    new TileFigure(t("explorers.panel.picture")),
    new TileFigure(),
    new TileFigure(),
  ];
  findElement(".figures", explorer).append(
    h(
      "div",
      { class: "equation" },
      picture.figure,
      createSign("→"),
      map.figure,
      createSign("→"),
      projection.figure,
    ),
  );
  /** The chosen cell, which applies only to the parameters it was chosen under. */
  let selection = { paramsKey: "", cell: 0 };
  const getBaseParams = () => ({ ...imagesStore.state.image, ...getSelectedUnit(explorer) });
  const getParamsKey = () => JSON.stringify([getBaseParams(), state.layout?.shapes]);
  const getParams = () => ({
    ...getBaseParams(),
    cell: selection.paramsKey === getParamsKey() ? selection.cell : null,
  });
  const updateSubscription = subscribeWhileVisible(explorer, "deconvolution", getParams, (view) => {
    picture.drawImage(view.pixels, view.white).setOutline(view.field);
    map
      .setCaption(getText(view.field ? "map" : "unit"))
      .drawSigned(view.map)
      .setOutline(getWindowSquare(view.cell, view.map.shape[1]));
    projection
      .setCaption(getText(view.map.values[view.cell] ? "projection" : "inactive"))
      .drawSigned(view.projection)
      .setOutline(view.field);
  });
  explorer.addEventListener("change", updateSubscription);
  map.enableCellSelection(
    getText("cell"),
    () => getParams().cell ?? getView("deconvolution")?.cell ?? 0,
    (cell) => {
      selection = { paramsKey: getParamsKey(), cell };
      updateSubscription();
    },
  );
  mountTopProjections(explorer);
}
