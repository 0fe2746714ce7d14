/** The Undo and Redo buttons. */

import { findElement } from "../core/dom.js";
import { session } from "../core/session.js";
import { on, state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { showToast } from "./toast.js";

for (const direction of /** @type {const} */ (["undo", "redo"])) {
  const button = findElement(`#${direction}`, document, HTMLButtonElement);
  button.addEventListener("click", () => session.applyHistory(direction));
  store.watch(["edits"], () => {
    button.disabled = !state.edits[direction];
  });
}

on("trained-session-left", () => showToast(t("runs.kept")));
