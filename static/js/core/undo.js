/** Undo and redo stacks. */

import { ApiError } from "./api.js";

/**
 * @typedef {object} Step
 * @property {() => Promise<Step | null>} apply Returns the step that reverses it, if there is one.
 * @property {unknown} [gesture] Consecutive edits with the same `gesture`, such as a drag, merge.
 * @property {boolean} [replacesRun] Whether `apply` replaces the whole run.
 * @property {boolean} [isRewind] Whether `apply` only moves along the timeline.
 */

const MAX_STEPS = 100;

export class UndoStack {
  /** @type {{undo: Step[], redo: Step[]}} */
  #steps = { undo: [], redo: [] };

  /** @param {(edits: {undo: boolean, redo: boolean}) => void} onChange */
  constructor(onChange) {
    this.notifyChange = () =>
      onChange({ undo: this.#steps.undo.length > 0, redo: this.#steps.redo.length > 0 });
  }

  /** Return the last step if it belongs to `gesture`. @param {unknown} gesture */
  findGestureStep(gesture) {
    const lastStep = this.#steps.undo.at(-1);
    return gesture && lastStep?.gesture === gesture ? lastStep : undefined;
  }

  /** Push the step that undoes an edit. @param {Step} step */
  add(step) {
    // An edit ends a rewind, and its own step restores the end of the timeline.
    const steps = this.#steps.undo.filter(({ isRewind }) => !isRewind);
    const earlierStep = this.findGestureStep(step.gesture);
    if (!earlierStep || (step.replacesRun && !earlierStep.replacesRun)) steps.push(step);
    this.#steps = { undo: steps.slice(-MAX_STEPS), redo: [] };
    this.notifyChange();
  }

  /** @param {(step: Step) => unknown} matches */
  remove(matches) {
    this.#steps.undo = this.#steps.undo.filter((step) => !matches(step));
    this.notifyChange();
  }

  /** @param {"undo" | "redo"} direction */
  async applyStep(direction) {
    const step = this.#steps[direction].pop();
    if (!step) return;
    try {
      const inverse = await step.apply();
      if (inverse) this.#steps[direction === "undo" ? "redo" : "undo"].push(inverse);
    } catch (error) {
      // Only a deleted run or session can never be restored. Any other step can be tried again.
      if (!(error instanceof ApiError && error.status === 404)) this.#steps[direction].push(step);
      throw error;
    } finally {
      this.notifyChange();
    }
  }

  clear() {
    this.#steps = { undo: [], redo: [] };
    this.notifyChange();
  }
}
