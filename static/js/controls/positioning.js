/** Positions a floating element next to an anchor, within the viewport. */

const GAP = 8;

/**
 * @param {HTMLElement} element Must be visible and have `position: fixed`.
 * @param {DOMRect} anchor
 * @param {"below" | "beside"} [placement]
 */
export function positionNearAnchor(element, anchor, placement = "below") {
  const { offsetWidth: width, offsetHeight: height } = element;
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsRight = anchor.right + width + 2 * GAP < clientWidth;
  // Right-align an element wider than half the viewport, so it does not cover the output panel.
  let x = anchor.left + (anchor.width - width) / (width > clientWidth / 2 ? 1 : 2);
  let y = anchor.bottom + GAP;
  if (placement === "beside" && (fitsRight || anchor.left > width + 2 * GAP)) {
    x = fitsRight ? anchor.right + GAP : anchor.left - width - GAP;
    y = anchor.top + (anchor.height - height) / 2;
  } else if (y + height > clientHeight - GAP && anchor.top > height + GAP) {
    y = anchor.top - height - GAP;
  }
  element.style.left = `${Math.max(GAP, Math.min(x, clientWidth - width - GAP))}px`;
  element.style.top = `${Math.max(GAP, Math.min(y, clientHeight - height - GAP))}px`;
}
