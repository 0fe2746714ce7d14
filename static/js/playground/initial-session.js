/** Opens the playground's initial session, and sends an image session to the Images page. */

import { loadItem, saveItem } from "../core/storage.js";
import { state, store } from "../core/store.js";
import { openInitialSession } from "../sharing/initial-session.js";

const STORAGE_KEY = "session:playground";

function redirectImageSession() {
  if (!state.layout?.image_shape) return;
  // Clear the stored id, or the next visit to the playground would redirect again.
  for (const storageArea of /** @type {const} */ (["sessionStorage", "localStorage"])) {
    if (loadItem(STORAGE_KEY, storageArea) === state.sessionId)
      saveItem(STORAGE_KEY, null, storageArea);
  }
  location.replace(`images${location.search}#session=${state.sessionId}`);
}

export async function openPlayground() {
  store.watch(["layout"], redirectImageSession);
  await openInitialSession({});
}
