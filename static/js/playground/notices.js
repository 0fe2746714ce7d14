/**
 * Positions the welcome prompts and the run notice. On narrow screens the network panel is off
 * screen, so the prompts move below the output and the notice to the bottom of the viewport.
 * In presenter mode the notice is below whichever panel is presented.
 */

import { findElement } from "../core/dom.js";
import { on } from "../core/store.js";

const narrowScreenQuery = matchMedia("(max-width: 679px)");

/** @param {HTMLElement} row */
export default function mount(row) {
  const [runNotice, welcome] = [findElement(".run-message", row), findElement(".welcome", row)];
  const positionNotices = () => {
    row.hidden = narrowScreenQuery.matches;
    if (row.hidden) findElement(".output .legend").after(welcome);
    else row.append(welcome);
    if (row.hidden || document.body.matches(".presenting"))
      findElement(".playground").append(runNotice);
    else row.prepend(runNotice);
  };
  on("presenting", positionNotices);
  narrowScreenQuery.addEventListener("change", positionNotices);
  positionNotices();
}
