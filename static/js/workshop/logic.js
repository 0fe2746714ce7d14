/** Editable truth table, from which the server builds a network that computes it. */

import { findElement } from "../core/dom.js";
import { loadItem, saveItem } from "../core/storage.js";
import { t } from "../core/text.js";
import {
  bindChipGroup,
  bindCounter,
  getThresholdUnits,
  showVerdict,
  WorkshopSession,
} from "./common.js";
import { formatInequality, getRowActivations, renderNetworkDiagram } from "./network-diagram.js";
import { TruthTable } from "./truth-table.js";

const STORAGE_KEY = "workshop:logic";
const MAX_INPUTS = 4;

/**
 * Preset functions of the number of inputs that are 1.
 * @type {Record<string, (ones: number, inputCount: number) => boolean>}
 */
const PRESET_FUNCTIONS = {
  majority: (ones, inputCount) => 2 * ones > inputCount,
  parity: (ones) => ones % 2 === 1,
  and: (ones, inputCount) => ones === inputCount,
  zero: () => false,
};

/** @param {string} preset @param {number} inputCount */
const computeOutputs = (preset, inputCount) =>
  Array.from({ length: 2 ** inputCount }, (_, row) =>
    Number(PRESET_FUNCTIONS[preset](row.toString(2).replaceAll("0", "").length, inputCount)),
  );

/** @param {HTMLElement} section */
export default function mount(section) {
  const session = new WorkshopSession("logic", { truth_table: {} });
  const saved = loadItem(STORAGE_KEY) ?? {
    outputs: computeOutputs("majority", 3),
    preset: "majority",
  };
  let inputCount = Math.log2(saved.outputs.length);
  /** @type {number[]} */
  let outputs = [];
  /** @type {string | null} */
  let preset = null;

  /** @param {number[]} targets @param {string | null} name */
  function buildNetwork(targets, name) {
    [outputs, preset] = [targets, name];
    saveItem(STORAGE_KEY, { outputs, preset });
    showPreset(name);
    showCount(inputCount);
    session.buildSpec("from-truth-table", { outputs });
  }

  function renderResults() {
    const { "views.truth_table": view, spec } = session.state;
    if (!view || !spec) return;
    const layers = getThresholdUnits(spec);
    const hidden = layers.length > 1 ? layers[0] : [];
    /** @type {string[]} */
    const cells = view.layers[0].a.map((/** @type {number[]} */ activations) => {
      const unit = hidden[activations.indexOf(1)];
      return unit ? formatInequality(unit, "x") : "";
    });
    table.render(view, [{ heading: t("workshop.logic.unit"), cells }]);
    renderNetworkDiagram(
      findElement(".wiring", section),
      layers,
      getRowActivations(view, table.row),
    );
    const counts = { units: hidden.length, right: cells.length - view.wrong, rows: cells.length };
    showVerdict(section, t("workshop.logic.built", counts), view.wrong ? "bad" : "good");
  }

  const toggleTarget = (/** @type {number} */ row) =>
    buildNetwork(
      outputs.map((bit, index) => (index === row ? 1 - bit : bit)),
      null,
    );
  const table = new TruthTable(findElement(".truth", section), toggleTarget, renderResults);
  const showPreset = bindChipGroup(section, "function", (name) =>
    buildNetwork(computeOutputs(name, inputCount), name),
  );
  const showCount = bindCounter(section, 1, MAX_INPUTS, (change) => {
    inputCount += change;
    // Preserve a custom function: an added input is ignored, and a removed input is fixed at 0.
    const resizedOutputs = outputs.flatMap((bit, row) =>
      change > 0 ? [bit, bit] : row % 2 ? [] : bit,
    );
    buildNetwork(preset ? computeOutputs(preset, inputCount) : resizedOutputs, preset);
  });
  session.store.watch(["views.truth_table"], renderResults);
  session.bindPlaygroundButton(section);
  table.row = Math.min(3, saved.outputs.length - 1);
  buildNetwork(saved.outputs, saved.preset);
}
