/** Shared by the workshop sections: a session wrapper, small controls and logic gate specs. */

import { retryTransientErrors } from "../controls/retry.js";
import { requestJson } from "../core/api.js";
import { createIcon, findElement, findElements, setText } from "../core/dom.js";
import { Session } from "../core/session.js";
import { createSessionState, Store } from "../core/store.js";
import { t } from "../core/text.js";

/** @typedef {{weights: number[], threshold: number}} ThresholdUnit */

/** The range of both axes around a gate's four points. */
export const GATE_BOUNDS = [-0.55, 1.55];
/** @type {Record<string, number[]>} */
export const GATES = { and: [0, 0, 0, 1], or: [0, 1, 1, 1], xor: [0, 1, 1, 0] };

export class WorkshopSession {
  store = new Store(createSessionState());
  state = this.store.state;
  session = new Session(this.store);
  #name;
  /** @type {Promise<unknown> | null} */
  #creation = null;
  /** @type {Promise<unknown>} */
  #buildQueue = Promise.resolve();
  #latestBuildRequest = {};

  /** @param {string} name @param {Record<string, object>} views */
  constructor(name, views) {
    this.#name = `workshop:${name}`;
    for (const [view, params] of Object.entries(views)) this.session.subscribe(view, params);
  }

  /**
   * Reset the session to `spec`. Of several queued calls, only the last is sent.
   * @param {object} spec
   */
  async loadSpec(spec) {
    if (this.#creation) return this.sendCommand("PUT", "/spec?reset=true", spec, "load");
    this.#creation = retryTransientErrors(() => this.session.create(spec, this.#name)).catch(
      (error) => {
        this.#creation = null;
        throw error;
      },
    );
    return this.#creation;
  }

  /**
   * Build a spec on the server and load it. Requests are serialized; a request that is
   * superseded while queued resolves to false.
   * @param {string} route @param {object} body
   */
  buildSpec(route, body) {
    this.#latestBuildRequest = body;
    const result = this.#buildQueue.then(async () => {
      if (this.#latestBuildRequest !== body) return false;
      const { spec } = await retryTransientErrors(() =>
        requestJson("POST", `api/specs/${route}`, body),
      );
      await this.loadSpec(spec);
      return true;
    });
    this.#buildQueue = result.catch(() => {});
    return result;
  }

  /** @type {Session["command"]} */
  async sendCommand(...args) {
    await this.#creation;
    return this.session.command(...args);
  }

  /**
   * Bind the button that opens this spec in a new playground session.
   * @param {HTMLElement} section
   */
  bindPlaygroundButton(section) {
    findElement(".open-in-playground", section).addEventListener("click", async () => {
      const { id } = await requestJson("POST", "api/sessions", this.state.spec);
      location.assign(`./#session=${id}`);
    });
  }
}

/**
 * @param {number[]} targets Outputs for the inputs 00, 01, 10 and 11.
 * @param {ThresholdUnit[][]} layers
 * @param {string} output
 */
export const createGateSpec = (targets, layers, output = "step") => ({
  data: { inputs: [0, 1, 2, 3].map((row) => [row >> 1, row & 1]), targets, classes: [0, 1] },
  network: {
    hidden: layers.slice(0, -1).map((units) => ({ units: units.length, activation: "step" })),
    output,
    weights: {
      layers: layers.map((units) => ({
        weights: units.map((unit) => unit.weights),
        biases: units.map((unit) => -unit.threshold),
      })),
    },
  },
  training: { precision: "float64", batch_size: 1, shuffle: false },
});

/**
 * Convert the explicit weights of `spec` to threshold units, by layer.
 * @param {any} spec
 * @returns {ThresholdUnit[][]}
 */
export const getThresholdUnits = (spec) =>
  spec.network.weights.layers.map((/** @type {{weights: number[][], biases: number[]}} */ layer) =>
    layer.weights.map((weights, unit) => ({ weights, threshold: -layer.biases[unit] })),
  );

/**
 * Bind a group of chips. Returns a function that marks the selected value.
 * @param {HTMLElement} section @param {string} name @param {(value: string) => void} onSelect
 */
export function bindChipGroup(section, name, onSelect) {
  const chips = /** @type {HTMLButtonElement[]} */ (
    findElements(`[data-choice=${name}] button`, section)
  );
  for (const chip of chips) chip.addEventListener("click", () => onSelect(chip.value));
  return (/** @type {string | null} */ value) => {
    for (const chip of chips) chip.setAttribute("aria-pressed", String(chip.value === value));
  };
}

/**
 * Bind the decrement and increment buttons. Returns a function that renders the count.
 * @param {HTMLElement} section @param {number} min @param {number} max
 * @param {(change: number) => void} onChange
 */
export function bindCounter(section, min, max, onChange) {
  const [decrementButton, incrementButton] = /** @type {HTMLButtonElement[]} */ (
    findElements("[data-count]", section)
  );
  for (const button of [decrementButton, incrementButton])
    button.addEventListener("click", () => onChange(Number(button.dataset.count)));
  return (/** @type {number} */ count) => {
    setText(findElement(".counter output", section), String(count));
    decrementButton.disabled = count <= min;
    incrementButton.disabled = count >= max;
  };
}

/** @param {HTMLElement} section @param {boolean} playing */
export function renderPlayButton(section, playing) {
  const name = playing ? "pause" : "play";
  findElement(".run", section).replaceChildren(createIcon(name), t(`page.${name}`));
}

/** @param {HTMLElement} element @param {string} text @param {"good" | "bad" | ""} [status] */
export function showVerdict(element, text, status = "") {
  const verdict = findElement(".verdict", element);
  setText(verdict, text);
  verdict.dataset.mood = status;
}
