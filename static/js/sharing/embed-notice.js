/** The notice that replaces an embedded playground on a members-only server. */

import { findElement } from "../core/dom.js";

/** @param {HTMLElement} notice */
export default function mount(notice) {
  // The redirect to the class page preserves the fragment, which holds the shared run.
  findElement("a", notice, HTMLAnchorElement).hash = location.hash.replace("&compact=1", "");
}
