/** State of the My runs page: the kept runs, their previews and the selection. */

import { requestJson, sendRequest } from "../core/api.js";
import { decodeFrame } from "../core/frames.js";
import { Store } from "../core/store.js";
import { language } from "../core/text.js";

/**
 * @import { Spec, Tensor } from "../core/types.js"
 * @typedef {{id: string, name: string, note: string, kept_at: number, state: string,
 *   epoch: number, parameters: number, edits: number, images: boolean, subset: boolean,
 *   settings: Spec} & Record<`${string}_${"loss" | "accuracy"}`, number | null>} KeptRun
 * @typedef {{id: string, created_at: number, state: string}} PastExperiment
 * @typedef {{scene: import("../class/run-preview.js").PreviewScene | null, boundary: {field: Tensor},
 *   history: Record<string, Tensor>}} Preview
 */

export const MAX_COMPARED_RUNS = 6;

export const runsStore = new Store({
  runs: /** @type {KeptRun[] | null} */ (null),
  experiments: /** @type {PastExperiment[] | null} */ (null),
  selectedIds: /** @type {string[]} */ (history.state?.selectedIds ?? []),
});

const dateTimeFormat = new Intl.DateTimeFormat(language, {
  dateStyle: "medium",
  timeStyle: "short",
});

/** @param {number} timestamp In seconds. */
export const formatTimestamp = (timestamp) => dateTimeFormat.format(timestamp * 1000);

/** The history entry holds the selection, so that it survives a reload and Back. */
export function selectRuns(/** @type {string[]} */ selectedIds) {
  history.replaceState({ selectedIds }, "");
  runsStore.update({ selectedIds });
}

export function getSelectedRuns() {
  const { runs, selectedIds } = runsStore.state;
  return selectedIds.flatMap((id) => runs?.find((run) => run.id === id) ?? []);
}

export async function fetchRuns() {
  runsStore.update(await requestJson("GET", "api/runs?specs=false"));
  selectRuns(getSelectedRuns().map((run) => run.id));
}

/** @type {Map<string, Promise<Preview>>} */
const previewCache = new Map();

/** @param {string} id */
export function fetchPreview(id) {
  const preview =
    previewCache.get(id) ??
    sendRequest("GET", `api/runs/${id}/preview`).then(
      async (response) => decodeFrame(await response.arrayBuffer()),
      (error) => {
        previewCache.delete(id);
        throw error;
      },
    );
  previewCache.set(id, preview);
  return preview;
}
