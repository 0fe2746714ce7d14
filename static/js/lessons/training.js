/** Training helpers for lessons: run to a given epoch at an observable speed. */

import { findElement, findElements } from "../core/dom.js";
import { session } from "../core/session.js";

const TARGET_DURATION_SECONDS = 3.5;
const MIN_EPOCHS_PER_SECOND = 4;

/**
 * On narrow screens, where the lesson panel is fixed, scroll `selector` into view.
 * @param {string} selector
 */
export function scrollToPanel(selector) {
  if (getComputedStyle(findElement(".lesson")).position !== "fixed") return;
  findElements(`main ${selector}`)[0]?.scrollIntoView();
}

/** @param {number} epochs */
export const playUntilEpoch = (epochs) =>
  session.command("POST", "/play", {
    pace: Math.max(epochs / TARGET_DURATION_SECONDS, MIN_EPOCHS_PER_SECOND),
    until_epoch: epochs,
  });

/** @param {object} spec */
export function pauseAndLoadSpec(spec) {
  session.pause();
  return session.loadSpec(spec);
}
