/** Clicks the button whose `aria-keyshortcuts`, such as "Control+Z", matches a key press. */

import { findClosest, findElement, findElements, h } from "../core/dom.js";
import { isUsable } from "./visibility.js";

const TEXT_INPUT_SELECTOR =
  "input:not([type=range], [type=checkbox]), textarea, select, [contenteditable]";
const SPACE_ACTIVATED_SELECTOR =
  "button:focus-visible, summary, input[type=checkbox], a:focus-visible";

/** @param {KeyboardEvent} event */
function getShortcutName({ key, ctrlKey, metaKey, shiftKey }) {
  const isLetter = /^[a-z]$/i.test(key);
  const keyName = key === " " ? "Space" : isLetter ? key.toUpperCase() : key;
  return `${ctrlKey || metaKey ? "Control+" : ""}${isLetter && shiftKey ? "Shift+" : ""}${keyName}`;
}

/** @param {HTMLElement} button */
const getShortcuts = (button) => button.getAttribute("aria-keyshortcuts")?.split(" ") ?? [];

document.addEventListener("keydown", (event) => {
  if (
    event.defaultPrevented ||
    event.altKey ||
    findClosest(event, `${TEXT_INPUT_SELECTOR}, dialog:modal`)
  )
    return;
  const name = getShortcutName(event);
  if (name === "Space" && findClosest(event, SPACE_ACTIVATED_SELECTOR)) return;
  const button = findElements("[aria-keyshortcuts]").find(
    (candidate) => getShortcuts(candidate).includes(name) && isUsable(candidate),
  );
  if (!button) return;
  event.preventDefault();
  button.click();
});

/** Render the list of shortcuts in `dialog`. @param {HTMLElement} dialog */
export default function mount(dialog) {
  findElement("dl", dialog).replaceChildren(
    ...findElements("[aria-keyshortcuts]").flatMap((button) => [
      h("dt", {}, h("kbd", {}, getShortcuts(button)[0].replace("Control", "Ctrl"))),
      h("dd", {}, button.dataset.help ?? button.getAttribute("aria-label") ?? button.textContent),
    ]),
  );
}
