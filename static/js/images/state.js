/** State shared by the Images panels: the selected image, cell and filter. */

import { requestJson } from "../core/api.js";
import { session } from "../core/session.js";
import { Store, state, store } from "../core/store.js";
import { getDataLabel, hasText, t } from "../core/text.js";

/**
 * @typedef {{part?: string, index?: number, strokes?: number[][][]}} ImageSelection
 * @typedef {{layer: number, unit: number}} Filter
 * @typedef {Filter & {row: number, column: number, anchor: HTMLElement, pinned: boolean}} Cell
 * @typedef {{channels: number, side: number, classes: number,
 *   hidden: import("../core/types.js").HiddenLayer[]}} LayerStack
 * @typedef {object} ImagesState
 * @property {ImageSelection} image
 * @property {number | null} target Class of the saliency map; null uses the predicted class.
 * @property {Cell | null} cell
 * @property {Filter | null} filter Filter whose patches are shown; null uses the first.
 * @property {{stack: LayerStack, referenceNetwork?: string, error?: any} | null} draft Layers
 * not applied to the session, because they are invalid or too large to train.
 */

/** @type {Store<ImagesState>} */
export const imagesStore = new Store(
  /** @type {ImagesState} */ ({ image: {}, target: null, cell: null, filter: null, draft: null }),
);

/** The presets and the reference networks. */
export const imageCatalog = requestJson("GET", "api/images");

/** Return the split used for evaluation. */
export const getEvaluationSplit = () => (state.layout?.rows.test ? "test" : "train");

/** @param {number} index */
export function getClassLabel(index) {
  const name = state.layout?.classes?.[index] ?? index;
  const key = `images.classes.${name}`;
  return hasText(key) ? t(key) : getDataLabel(name);
}

/** Join the truthy `parts`, with non-breaking spaces inside each part. @param {unknown[]} parts */
export const joinNonBreaking = (parts, separator = "") =>
  parts.flatMap((part) => (part ? String(part).replaceAll(" ", "\u00a0") : [])).join(separator);

let [previousData, previousShapes] = ["", ""];
store.watch(["layout"], () => {
  if (!state.layout) return;
  const current = [state.spec?.data, state.layout.shapes].map((part) => JSON.stringify(part));
  if (current[0] !== previousData)
    imagesStore.update({ image: { part: getEvaluationSplit() }, target: null });
  if (current[1] !== previousShapes) imagesStore.update({ cell: null, filter: null });
  [previousData, previousShapes] = current;
});

imagesStore.watch(["image", "target"], () => {
  const { image, target } = imagesStore.state;
  session.subscribe("feature_maps", { ...image, target });
});
