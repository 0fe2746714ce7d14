/** Lesson progress in localStorage. The public field names are the stored JSON keys. */

import { loadItem, saveItem } from "../core/storage.js";

/**
 * Return a storage key that includes the student id, for shared computers.
 * @type {(kind: string, id: string, page: HTMLElement) => string}
 */
export const getOwnerStorageKey = (kind, id, page) => `${kind}:${id}:${page.dataset.owner}`;

export class LessonProgress {
  step = 0;
  passed = false;
  /** Indices of the steps whose explanation has been shown. @type {number[]} */
  read = [];
  /** First answers, by step index. @type {Record<number, import("./types.js").Answer>} */
  guesses = {};
  /** Typed text that may not have been submitted, by step index. @type {Record<number, string>} */
  drafts = {};
  /** Metric values, by run name. @type {Record<string, Record<string, number | null>>} */
  readings = {};
  /** The spec of the goal attempt, saved while another step is open. @type {object | null} */
  attempt = null;
  /** The server's evaluation of the run that passed. @type {import("./types.js").GoalResult | null} */
  goalResult = null;
  /** A visitor's copy of that run, for the server to verify on joining. @type {string | null} */
  passedSessionId = null;
  #storageKey;

  /**
   * @param {string} name
   * @param {number} steps
   * @param {import("./types.js").ServerProgress | null} serverProgress Progress stored on the
   *   server.
   */
  constructor(name, steps, serverProgress) {
    this.#storageKey = name;
    const saved = loadItem(name);
    // Discard saved progress if the lesson's step count has changed.
    if (saved?.steps === steps) Object.assign(this, saved);
    else if (serverProgress) this.step = Math.min(serverProgress.done, steps - 1);
    // Add the steps that were completed on another device.
    const serverDoneCount = Math.min(serverProgress?.done ?? 0, steps - 1);
    for (let step = 0; this.read.length < serverDoneCount; step++)
      if (!this.read.includes(step)) this.read.push(step);
    if (serverProgress) this.passed = serverProgress.passed;
    this.steps = steps;
  }

  save() {
    saveItem(this.#storageKey, this);
  }
}
