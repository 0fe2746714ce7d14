/** Cache of data set images, keyed by row index. */

import { requestJson } from "../core/api.js";
import { session } from "../core/session.js";
import { state } from "../core/store.js";
import { getEvaluationSplit } from "./state.js";

/**
 * @typedef {{image: import("../core/types.js").Tensor, white: number, label: number}} ImageSample
 */

/** @type {Map<number, Promise<ImageSample>>} */
const cache = new Map();
let cachedDataKey = "";

/** Fetch images of the evaluation split. @param {number[]} indexes */
export function fetchImages(indexes) {
  const data = JSON.stringify(state.spec?.data);
  if (data !== cachedDataKey) cache.clear();
  cachedDataKey = data;
  const missingIndexes = indexes.filter((index) => !cache.has(index));
  const body = { part: getEvaluationSplit(), indexes: missingIndexes };
  const response = missingIndexes.length
    ? requestJson("POST", `${session.path}/views/pictures`, body)
    : null;
  response?.catch(() => cache.clear());
  for (const [position, index] of missingIndexes.entries()) {
    const loadSample = async () => {
      const { pixels, white, labels } = await response;
      const shape = [pixels[position].length, pixels[position][0].length];
      const values = Uint8Array.from(pixels[position].flat());
      return { image: { shape, values }, white, label: labels[position] };
    };
    cache.set(index, loadSample());
  }
  return Promise.all(indexes.flatMap((index) => cache.get(index) ?? []));
}
