/** Temporary notification at the bottom of the page. */

import { findElement, h } from "../core/dom.js";

const MS_PER_CHARACTER = 70;

/** @param {string} text @param {"note" | "error"} [kind] */
export function showToast(text, kind = "note") {
  const message = h("p", { class: `toast ${kind}`, onclick: () => message.remove() }, text);
  const region = findElement("#toasts");
  // A modal dialog is in the top layer, so the toast must be its descendant to be visible.
  (document.querySelector("dialog:modal") ?? document.body).append(region);
  region.replaceChildren(message);
  setTimeout(() => message.remove(), 4000 + text.length * MS_PER_CHARACTER);
}
