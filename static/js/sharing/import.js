/** Handles a pasted link or a dropped `.backprop` file anywhere on the page. */

import { requestJson } from "../core/api.js";
import { findClosest } from "../core/dom.js";
import { getRunPagePath } from "./pages.js";

const LINK_PATTERN = /^\s*https?:\/\/\S+#\S*\b(run|dataset|networkShape|activation)=\S*\s*$/;

/** @param {string} fragment */
const navigateToFragment = (fragment, path = "./") =>
  location.assign(`${path}${location.search}#${fragment}`);

/**
 * Validate `url` on the server, then navigate to it. Throws ApiError if it is invalid.
 * @param {string} url
 */
export async function followLink(url) {
  await requestJson("POST", "api/specs/from-link", { url });
  // A TensorFlow Playground URL without parameters means its default configuration.
  const fragment = url.replace(/\s/g, "").split("#").at(-1) ?? "";
  navigateToFragment(
    fragment.includes("=") ? fragment.replace(/&compact=\w*/, "") : "dataset=circle",
  );
}

/** @param {File} file */
export async function openSavedRun(file) {
  const form = new FormData();
  form.append("file", file);
  const { id, spec } = await requestJson("POST", "api/sessions/from-file", form);
  navigateToFragment(`session=${id}`, getRunPagePath(spec, "playground"));
}

export default function mount() {
  /** @param {Event} event */
  const consumeEvent = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  // Use the capture phase, to run before the table import handlers.
  addEventListener(
    "paste",
    (event) => {
      const text = event.clipboardData?.getData("text") ?? "";
      if (findClosest(event, "input, textarea") || !LINK_PATTERN.test(text)) return;
      consumeEvent(event);
      followLink(text);
    },
    true,
  );
  // `drop` fires only if `dragover` is cancelled, and not every page has a table import handler.
  addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
  addEventListener(
    "drop",
    (event) => {
      const file = event.dataTransfer?.files[0];
      if (!file?.name.endsWith(".backprop")) return;
      consumeEvent(event);
      openSavedRun(file);
    },
    true,
  );
}
