/** Fetches the chain of the selected weight while the chain stage is shown. */

import { ApiError, requestJson } from "../core/api.js";
import { session } from "../core/session.js";
import { microscopeStore } from "./state.js";

const MAX_LISTED_PATHS = 8;

export async function fetchChain() {
  const { view } = microscopeStore.state;
  if (view?.stage.phase !== "chain") return microscopeStore.update({ chain: null });
  const { trace, isBatch, batchIndex } = view.reader;
  const { layer, unit, array, from } = view.choice;
  const result = await requestJson("POST", `${session.path}/chain`, {
    layer,
    unit,
    source: array === "weights" ? from : null,
    part: isBatch ? "train" : trace.part,
    sample: isBatch ? trace.samples[batchIndex] : trace.sample,
    listed: MAX_LISTED_PATHS,
  }).catch((error) => {
    if (error instanceof ApiError) return error.reason;
    throw error;
  });
  if (view === microscopeStore.state.view)
    microscopeStore.update({ chain: { view, result }, pathIndex: 0 });
}
