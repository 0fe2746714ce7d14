/** The preset gallery, with working and deliberately failing configurations. */

import { requestJson } from "../core/api.js";
import { findElement, h } from "../core/dom.js";
import { session } from "../core/session.js";
import { store } from "../core/store.js";
import { createThumbnail } from "../drawing/points.js";

/**
 * @typedef {{name: string, good: boolean, title: string, why: string, pace: number, spec:
 *   import("../core/types.js").Spec}} Preset
 */

/** @returns {Promise<Preset[]>} */
export const fetchPresets = () => requestJson("GET", "api/presets");

/** @param {Preset} preset */
export async function playPreset({ spec, pace }) {
  // Pause first, or the new network would be updated before it is shown.
  if (!pace) await session.pause();
  await session.loadSpec(spec);
  findElement(pace ? ".output" : ".network").scrollIntoView({ block: "nearest" });
  if (!pace) {
    store.update({ drawer: "backprop" });
    return;
  }
  session.setPace(pace);
  await session.play();
}

/** @param {HTMLElement} dialog */
export default async function mount(dialog) {
  for (const preset of await fetchPresets()) {
    findElement(preset.good ? ".good" : ".bad", dialog).append(
      h(
        "button",
        { class: "preset", "data-closes": true, onclick: () => playPreset(preset) },
        preset.spec.data.name
          ? createThumbnail(preset.spec.data.name)
          : h("i", { class: "thumbnail" }, "δ"),
        h("span", {}, h("b", {}, preset.title), h("small", {}, preset.why)),
      ),
    );
  }
}
