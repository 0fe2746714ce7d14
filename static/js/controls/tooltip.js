/** The shared tooltip. It shows `data-help` on hover, keyboard focus and touch. */

import { findClosest, h } from "../core/dom.js";
import { positionNearAnchor } from "./positioning.js";

const DELAY_MS = 450;
const TOUCH_DURATION_MS = 3500;
const tooltip = h("div", { id: "tip", class: "tip", role: "tooltip", hidden: true });
let timer = 0;
/** @type {HTMLElement | null} */
let hoveredElement = null;

/**
 * @param {Node | string} content
 * @param {DOMRect} anchor
 * @param {"below" | "beside"} [placement]
 */
export function showTooltip(content, anchor, placement) {
  clearTimeout(timer);
  (document.querySelector("dialog:modal") ?? document.body).append(tooltip);
  tooltip.replaceChildren(content);
  tooltip.hidden = false;
  positionNearAnchor(tooltip, anchor, placement);
}

export function hideTooltip() {
  clearTimeout(timer);
  tooltip.hidden = true;
}

/** Return an anchor rectangle centred on the pointer. @param {MouseEvent} event */
export const getPointerAnchor = ({ clientX, clientY }) =>
  new DOMRect(clientX - 6, clientY - 6, 12, 12);

/** @param {HTMLElement} element */
const showHelp = (element) =>
  showTooltip(element.dataset.help ?? "", element.getBoundingClientRect());

document.addEventListener("pointerover", (event) => {
  const element = findClosest(event, "[data-help]");
  if (event.pointerType === "touch" || (element && element === hoveredElement)) return;
  hoveredElement = element;
  hideTooltip();
  if (element && !event.buttons) timer = setTimeout(() => showHelp(element), DELAY_MS);
});
document.addEventListener(
  "pointerdown",
  (event) => {
    hideTooltip();
    const element = findClosest(event, "[data-help]");
    if (!element || event.pointerType !== "touch") return;
    // A tap shows the tooltip on labels. Interactive elements require a long press.
    const showTemporarily = () => {
      showHelp(element);
      timer = setTimeout(hideTooltip, TOUCH_DURATION_MS);
    };
    if (!findClosest(event, "button, input, select, a")) return showTemporarily();
    const longPressTimer = setTimeout(showTemporarily, DELAY_MS);
    element.addEventListener("pointerleave", () => clearTimeout(longPressTimer), { once: true });
  },
  true,
);
document.addEventListener("focusin", (event) => {
  const element = findClosest(event, ":focus-visible")?.closest("[data-help]");
  if (element instanceof HTMLElement) timer = setTimeout(() => showHelp(element), DELAY_MS);
});
for (const eventType of ["focusout", "keydown", "scroll"])
  document.addEventListener(eventType, hideTooltip, true);
