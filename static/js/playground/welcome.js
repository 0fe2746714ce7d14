/** Welcome prompts for a first visit. */

import { showToast } from "../controls/toast.js";
import { findElement, findElements } from "../core/dom.js";
import { loadItem, saveItem } from "../core/storage.js";
import { dispatch, state, store } from "../core/store.js";
import { fetchPresets, playPreset } from "./presets.js";

// Read at import time, before opening the session clears the URL fragment.
const isOpenedFromLink = Boolean(location.hash);

/** @param {HTMLElement} row */
export default function mount(row) {
  // Hide the prompts for returning users and on pages opened from a link or a lesson.
  row.hidden = Boolean(
    loadItem("welcomed") || isOpenedFromLink || findElements("[data-opener]").length,
  );
  for (const button of findElements("[data-preset]", row)) {
    button.addEventListener("click", async () => {
      const preset = (await fetchPresets()).find(({ name }) => name === button.dataset.preset);
      if (!preset) return;
      await playPreset(preset);
      showToast(preset.why);
    });
  }
  findElement("[data-draw]", row).addEventListener("click", () => dispatch("draw"));
  findElement("[data-dismiss]", row).addEventListener("click", () => {
    row.hidden = true;
    saveItem("welcomed", true);
  });
  store.watch(["playing"], () => state.playing && saveItem("welcomed", true));
}
