/** A slider over the window positions of a convolution, with a button that animates it. */

import { findElement, runWhileVisible, setText } from "../../core/dom.js";
import { t } from "../../core/text.js";

const TICK_MS = 220;
// A large map advances by several windows per tick, so that a pass takes about 20 seconds at most.
const MAX_TICKS = 90;

export class WindowPlayer {
  /** The selected window, or null for the last one. @type {number | null} */
  position = null;
  #count = 1;
  #timer = 0;

  /** @param {HTMLElement} explorer @param {() => void} onChange */
  constructor(explorer, onChange, { tickMs = TICK_MS, maxTicks = MAX_TICKS } = {}) {
    this.tickMs = tickMs;
    this.maxTicks = maxTicks;
    this.element = findElement(".window-player", explorer);
    this.button = findElement("button", this.element);
    this.slider = findElement("input", this.element, HTMLInputElement);
    this.onChange = onChange;
    this.slider.addEventListener("input", () => this.selectWindow(this.slider.valueAsNumber));
    this.button.addEventListener("click", () => (this.#timer ? this.#stop() : this.#start()));
    runWhileVisible(explorer, () => () => this.#stop());
  }

  get index() {
    return Math.min(this.position ?? Infinity, this.#count - 1);
  }

  /** @param {number} count */
  setWindowCount(count) {
    this.#count = count;
    Object.assign(this.slider, { max: count - 1, value: this.index });
    const progress = t("explorers.panel.progress", { number: this.index + 1, count });
    setText(findElement("small", this.element), progress);
  }

  /** @param {number} index */
  selectWindow(index) {
    this.#stop();
    this.#moveTo(index);
  }

  /** @param {number} index */
  #moveTo(index) {
    this.position = index < this.#count - 1 ? index : null;
    this.setWindowCount(this.#count);
    this.onChange();
  }

  #start() {
    this.#moveTo(this.position === null ? 0 : this.index);
    this.button.setAttribute("aria-pressed", "true");
    this.#timer = setInterval(() => {
      this.#moveTo(this.index + Math.ceil(this.#count / this.maxTicks));
      if (this.position === null) this.#stop();
    }, this.tickMs);
  }

  #stop() {
    clearInterval(this.#timer);
    this.#timer = 0;
    this.button.setAttribute("aria-pressed", "false");
  }
}
