/** The selected notation, which lessons, exercises and the microscope share. */

import { loadItem, saveItem } from "./storage.js";
import { Store } from "./store.js";

/** The first lecture's symbols, and the second's, which follows Haykin. */
export const NOTATIONS = {
  first: { z: "z", a: "a", y: "y", rate: "α", open: "[", close: "]" },
  second: { z: "v", a: "y", y: "d", rate: "η", open: "(", close: ")" },
};

/** @typedef {keyof typeof NOTATIONS} Notation */

/** @type {Store<{notation: Notation}>} */
export const notationStore = new Store({
  notation: loadItem("notation") === "second" ? "second" : "first",
});

/** @param {Notation} notation */
export function selectNotation(notation) {
  saveItem("notation", notation);
  notationStore.update({ notation });
}

export const getSymbols = () => NOTATIONS[notationStore.state.notation];

/** Format the superscript that denotes `layer`. @param {number} layer */
export const formatLayerIndex = (layer) => `${getSymbols().open}${layer}${getSymbols().close}`;
