/** Microscope state, watched by the panel, the diagram overlay and the point markers. */

import { isUsable } from "../controls/visibility.js";
import { findElement } from "../core/dom.js";
import { Store } from "../core/store.js";

/** @import { TraceReader } from "./trace-reader.js" */

export const MICROSCOPE_TAB = "backprop";

/**
 * @typedef {object} MicroscopeState
 * @property {{part: string, sample: number} | null} point
 * @property {"point" | "batch"} subject
 * @property {number} batchIndex Position of the selected sample in the batch.
 * @property {"formulas" | "matrices"} form
 * @property {number} digits 0 selects the default for the run's precision.
 * @property {import("./trace-reader.js").Trace | null} trace
 * @property {string} errorMessage Explains why `trace` is null.
 * @property {number} step An index into the stages.
 * @property {{unit: number, array: string, from: number}} requestedChoice Not yet validated.
 * @property {MicroscopeView | null} view
 * @property {string} highlightedSource Source id of the term under the pointer.
 * @property {boolean} animating
 * @property {{view: MicroscopeView, result: import("./chain-table.js").Chain | string} | null} chain
 * The chain of a view in the chain stage, or the reason why it has none.
 * @property {number} pathIndex Index of the highlighted path of `chain`.
 *
 * @typedef {object} MicroscopeView Derived from the state above.
 * @property {TraceReader} reader
 * @property {import("./stages.js").Stage} stage
 * @property {import("./trace-reader.js").ParameterChoice} choice
 * @property {number} digits
 */

/** @type {Store<MicroscopeState>} */
export const microscopeStore = new Store(
  /** @type {MicroscopeState} */ ({
    point: null,
    subject: "point",
    batchIndex: 0,
    form: "formulas",
    digits: 0,
    trace: null,
    errorMessage: "",
    step: 0,
    requestedChoice: { unit: 0, array: "weights", from: 0 },
    view: null,
    highlightedSource: "",
    animating: false,
    chain: null,
    pathIndex: 0,
  }),
);

/** Whether the tab is usable. Presenter mode hides all tabs and records this in a body class. */
export const isMicroscopeAvailable = () =>
  document.body.matches(".presenting.may-walk") ||
  isUsable(findElement(`[aria-controls=${MICROSCOPE_TAB}]`));
