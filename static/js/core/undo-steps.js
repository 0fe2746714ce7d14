/** Undo steps for a session. The server keeps each run that it replaces, and names it `kept_run`. */

/** @import { NetworkItem, Spec } from "./types.js" */
/** @import { Step } from "./undo.js" */
/** @typedef {(method: string, route: string, body?: unknown) => Promise<any>} SendRequest */

// The largest epoch that the server accepts, which selects the end of any timeline.
const LAST_EPOCH = 1e10;

export class StepFactory {
  #send;

  /** @param {SendRequest} send */
  constructor(send) {
    this.#send = send;
  }

  /** @param {string} runId @returns {Step} */
  createRunStep(runId) {
    return { apply: () => this.#replaceState(`/runs/${runId}`, true), replacesRun: true };
  }

  /**
   * Return the step that undoes a spec edit.
   * @param {{kept_run?: string}} status The edit's response.
   * @param {Spec} spec The spec before the edit.
   * @param {boolean} reset Whether the edit restarted training.
   * @returns {Step}
   */
  createSpecStep({ kept_run }, spec, reset) {
    if (kept_run) return this.createRunStep(kept_run);
    const apply = () => this.#replaceState(`/spec?reset=${reset}`, reset, spec);
    return { apply, replacesRun: reset };
  }

  /** @param {string} route @param {boolean} reset @param {Spec} [body] */
  async #replaceState(route, reset, body) {
    const { spec } = await this.#send("GET", "");
    return this.createSpecStep(await this.#send("PUT", route, body), spec, reset);
  }

  /** @returns {Step} */
  createSeekStep(epoch = LAST_EPOCH) {
    const apply = async () => {
      const previous = await this.#send("GET", "");
      await this.#send("POST", "/seek", { epoch });
      return this.createSeekStep(previous.epoch);
    };
    return { apply, isRewind: true };
  }

  /**
   * Set a weight to `value`, and return the step that restores `previous`.
   * @param {NetworkItem} item @param {number} value @param {number} previous
   * @returns {Promise<Step>}
   */
  async setWeight(item, value, previous) {
    const { kept_run } = await this.#send("PATCH", "/weights", { ...item, value });
    return kept_run
      ? this.createRunStep(kept_run)
      : { apply: () => this.setWeight(item, previous, value) };
  }
}
