/**
 * `data-opens="id"` on a button opens that dialog; `data-closes` closes the enclosing dialog.
 * A dialog of class `popover` is non-modal and is positioned next to its button.
 */

import { findClosest, findElement, findElements } from "../core/dom.js";
import { positionNearAnchor } from "./positioning.js";

const getOpenPopovers = () =>
  /** @type {HTMLDialogElement[]} */ (findElements("dialog.popover[open]"));

/**
 * @param {HTMLDialogElement} dialog
 * @param {DOMRect} anchor
 * @param {"below" | "beside"} [placement]
 */
export function openPopover(dialog, anchor, placement) {
  for (const other of getOpenPopovers()) if (other !== dialog) other.close();
  dialog.show();
  positionNearAnchor(dialog, anchor, placement);
}

document.addEventListener("click", (event) => {
  const opener = findClosest(event, "[data-opens]");
  if (opener) {
    const dialog = findElement(`#${opener.dataset.opens}`, document, HTMLDialogElement);
    if (dialog.open) dialog.close();
    else if (dialog.matches(".popover")) openPopover(dialog, opener.getBoundingClientRect());
    else dialog.showModal();
  }
  findClosest(event, "[data-closes]")?.closest("dialog")?.close();
});

document.addEventListener("pointerdown", (event) => {
  for (const popover of getOpenPopovers()) {
    if (!findClosest(event, `#${popover.id}, [data-opens="${popover.id}"]`)) popover.close();
  }
  // A pointer event on the backdrop has the dialog itself as its target.
  const { target, clientX: x, clientY: y } = event;
  if (target instanceof HTMLDialogElement && target.matches(":modal")) {
    const box = target.getBoundingClientRect();
    if (x < box.left || x > box.right || y < box.top || y > box.bottom) target.close();
  }
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") for (const popover of getOpenPopovers()) popover.close();
});
