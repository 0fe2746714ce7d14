/** The Backprop tab: controls, keyboard shortcuts and the formulas of the current stage. */

import { showToast } from "../controls/toast.js";
import { findClosest, findElement, findElements, h, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { saveItem } from "../core/storage.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { getUnitLabel } from "../playground/unit-card.js";
import { mountActivationPlot } from "./activation-plot.js";
import { formatLossChange, renderFormulaCard, renderWaterfall } from "./cards.js";
import { renderChainTable } from "./chain-table.js";
import { printHandout } from "./handout.js";
import {
  DIGIT_OPTIONS,
  getPrecision,
  goToStage,
  moveSelection,
  moveStage,
  startNavigation,
  toggleAnimation,
} from "./navigation.js";
import { mountOverlay } from "./overlay.js";
import { mountResponsibilities } from "./responsibilities.js";
import {
  buildMatrixLines,
  buildUnitLines,
  getContributionLabel,
  listChoices,
  listStages,
  selectsParameter,
} from "./stages.js";
import { microscopeStore } from "./state.js";
import { range } from "./trace-reader.js";
import { getContributions, isCancelledBias } from "./update.js";

/** @import { MicroscopeView } from "./state.js" */
/** @import { Stage } from "./stages.js" */

const SCROLL_TOLERANCE_PX = 10;

/** Scroll overflowing formulas in presenter mode. Returns whether it scrolled. */
function scrollFormulas() {
  const [container] = findElements(".presented .formulas");
  const overflow = container
    ? container.scrollHeight - container.clientHeight - container.scrollTop
    : 0;
  if (overflow > SCROLL_TOLERANCE_PX) container.scrollBy(0, container.clientHeight * 0.8);
  return overflow > SCROLL_TOLERANCE_PX;
}

/** @type {Record<string, () => void>} */
const KEY_HANDLERS = {
  PageDown: () => scrollFormulas() || moveStage(1),
  PageUp: () => moveStage(-1),
  ArrowRight: () => moveStage(1),
  ArrowLeft: () => moveStage(-1),
  ArrowDown: () => moveSelection(1),
  ArrowUp: () => moveSelection(-1),
};

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const { key, altKey, ctrlKey, metaKey, target } = event;
  if (!KEY_HANDLERS[key] || !microscopeStore.state.view || altKey || ctrlKey || metaKey) return;
  if (
    findClosest(event, "dialog, textarea") ||
    !(target === document.body || findClosest(event, "main, .lesson"))
  )
    return;
  // Form fields handle arrow keys themselves; PageUp and PageDown work regardless of focus.
  if (key.startsWith("Arrow") && findClosest(event, "input, select")) return;
  event.preventDefault();
  event.stopPropagation();
  KEY_HANDLERS[key]();
}

/** @param {HTMLElement} panel @param {string} name */
const findSelect = (panel, name) => findElement(`select[name=${name}]`, panel, HTMLSelectElement);

/** @param {HTMLSelectElement} select @param {string[]} labels @param {number} index */
function setOptions(select, labels, index) {
  if (String(labels) !== String([...select.options].map(({ text }) => text)))
    select.replaceChildren(...labels.map((label) => h("option", {}, label)));
  select.selectedIndex = index;
}

/** @param {HTMLElement} panel @param {MicroscopeView} view */
function renderProgress(panel, { reader, stage }) {
  const stages = listStages(reader.depth);
  const { step } = microscopeStore.state;
  for (const button of findElements("[data-phase]", panel)) {
    const stageIndices = [...stages.keys()].filter(
      (index) => stages[index].phase === button.dataset.phase,
    );
    button.setAttribute("aria-current", button.dataset.phase === stage.phase ? "step" : "false");
    findElement(".ticks", button).replaceChildren(
      ...stageIndices.map((index) => h("i", { class: index <= step && "done" })),
    );
  }
}

/** @param {HTMLElement} panel @param {MicroscopeView} view */
function renderSampleControls(panel, { reader: { trace, isBatch, batchIndex } }) {
  findElement(".member", panel).hidden = !isBatch;
  findElement(".point", panel).hidden = isBatch;
  if (isBatch) {
    const labels = trace.samples.map((/** @type {number} */ row, /** @type {number} */ n) =>
      t("microscope.panel.member_option", { n: n + 1, size: trace.batch_size, row: row + 1 }),
    );
    return setOptions(findSelect(panel, "member"), labels, Number(batchIndex));
  }
  const input = findElement(".point input", panel, HTMLInputElement);
  input.max = String(state.layout?.rows[/** @type {"train"} */ (trace.part)]);
  input.value = trace.sample + 1;
  setText(findElement(".point span", panel), t(`microscope.panel.${trace.part}`));
}

/** @param {HTMLElement} panel @param {MicroscopeView} view */
function renderSelectors(panel, { reader, stage, choice, digits }) {
  const [units, parameters] = [findSelect(panel, "unit"), findSelect(panel, "parameter")];
  units.hidden = microscopeStore.state.form === "matrices" && stage.phase !== "chain";
  parameters.hidden = units.hidden || !selectsParameter(stage);
  const names = range(reader.getWidth(stage.layer)).map((unit) =>
    stage.layer ? t("microscope.panel.unit_option", { unit: unit + 1 }) : getUnitLabel(0, unit),
  );
  setOptions(units, names, choice.unit);
  const parameterChoices = listChoices(reader, stage, choice.unit);
  if (!parameters.hidden)
    setOptions(
      parameters,
      parameterChoices.map(({ array, from }) => t(`microscope.panel.${array}`, { from: from + 1 })),
      parameterChoices.findIndex(
        ({ array, from }) => array === choice.array && from === choice.from,
      ),
    );
  const [choices] = DIGIT_OPTIONS[getPrecision()];
  const labels = choices.map((count) => t("microscope.panel.digits_option", { count }));
  setOptions(findSelect(panel, "digits"), labels, choices.indexOf(digits));
}

/** Render the latest chain. It may belong to the previous view until the reply arrives. @param {HTMLElement} panel */
function renderChain(panel) {
  const { chain } = microscopeStore.state;
  const content =
    chain &&
    (typeof chain.result === "string"
      ? h("p", {}, chain.result)
      : renderChainTable(chain.result, chain.view));
  findElement(".formulas", panel).replaceChildren(content ?? "");
  highlightPath(panel);
}

/** @param {HTMLElement} panel */
function highlightPath(panel) {
  for (const [index, row] of findElements("[data-path]", panel).entries())
    row.classList.toggle("highlighted", index === microscopeStore.state.pathIndex);
}

/** @param {HTMLElement} button */
async function applyUpdate(button) {
  button.toggleAttribute("disabled", true);
  try {
    await session.command("POST", "/steps", { updates: 1 });
    showToast(t("microscope.panel.applied"));
  } finally {
    button.toggleAttribute("disabled", false);
  }
}

/** @param {HTMLElement} panel @param {MicroscopeView} view */
function renderFormulas(panel, { reader, stage, choice, digits }) {
  const { trace, isBatch } = reader;
  const updating = stage.phase === "update";
  const inMatrices = microscopeStore.state.form === "matrices";
  setText(findElement("h3", panel), t(`microscope.title.${stage.phase}`, stage));
  const descriptionKey = updating && isBatch ? "update_batch" : stage.phase;
  setText(
    findElement(".sample-description", panel),
    t(`microscope.story.${descriptionKey}`, reader.symbols),
  );
  const outcome = updating ? formatLossChange(trace, digits) : "";
  setText(findElement(".outcome", panel), outcome);
  findElement(".keys", panel).hidden = selectsParameter(stage) || isBatch;
  findElement(".apply", panel).hidden = !isBatch;
  findElement(".to-batch", panel).hidden = isBatch || !updating;

  if (stage.phase === "chain") return renderChain(panel);
  const lines = inMatrices
    ? buildMatrixLines(reader, stage)
    : buildUnitLines(reader, stage.phase, choice);
  const container = findElement(".formulas", panel);
  container.replaceChildren(
    ...lines.map((line) => renderFormulaCard(line, reader.symbols, digits)),
  );
  if (updating && isBatch && !inMatrices && !isCancelledBias(reader, choice)) {
    const parameter = reader.getParameter(choice.array, choice.layer, choice.unit, choice.from);
    container.prepend(
      renderWaterfall(getContributions(parameter, getContributionLabel), parameter.change, digits),
    );
  }
}

/** @param {HTMLElement} panel */
function renderPanel(panel) {
  const { view, errorMessage } = microscopeStore.state;
  panel.classList.toggle("empty", !view);
  setText(findElement(".problem p", panel), errorMessage);
  findElement(".hold", panel).hidden = !state.playing;
  for (const control of findElements(
    ".stage-navigation button, .handout-button, [name=digits]",
    panel,
  ))
    control.toggleAttribute("disabled", !view);
  if (view)
    for (const renderSection of [
      renderProgress,
      renderSampleControls,
      renderSelectors,
      renderFormulas,
    ])
      renderSection(panel, view);
}

/** @param {HTMLElement} panel */
function mountToggles(panel) {
  for (const key of /** @type {const} */ (["subject", "form"])) {
    const buttons = findElements(`[data-${key}]`, panel);
    for (const button of buttons)
      button.addEventListener("click", () =>
        microscopeStore.update({ [key]: button.dataset[key] }),
      );
    microscopeStore.watch([key], () => {
      for (const button of buttons)
        button.setAttribute(
          "aria-pressed",
          String(button.dataset[key] === microscopeStore.state[key]),
        );
    });
  }
  microscopeStore.watch(["animating"], () =>
    findElement(".animate", panel).setAttribute(
      "aria-pressed",
      String(microscopeStore.state.animating),
    ),
  );
}

/** @param {HTMLElement} panel */
function mountControls(panel) {
  /** @type {Record<string, () => unknown>} */
  const clickHandlers = {
    ".previous": () => moveStage(-1),
    ".next": () => moveStage(1),
    ".animate": toggleAnimation,
    ".hold": () => session.pause(),
    ".to-batch": () => microscopeStore.update({ subject: "batch" }),
    ".handout-button": () => microscopeStore.state.view && printHandout(microscopeStore.state.view),
  };
  for (const [selector, handler] of Object.entries(clickHandlers))
    findElement(selector, panel).addEventListener("click", handler);
  const applyButton = findElement(".apply", panel);
  // `detail` counts the clicks of a double click, whose second may arrive after the reply.
  applyButton.addEventListener("click", ({ detail }) => detail < 2 && applyUpdate(applyButton));
  for (const button of findElements("[data-phase]", panel))
    button.addEventListener("click", () =>
      goToStage(/** @type {Stage["phase"]} */ (button.dataset.phase)),
    );

  /**
   * @type {Record<string, (index: number, view: MicroscopeView) => Partial<typeof
   *   microscopeStore.state>>}
   */
  const selectHandlers = {
    member: (batchIndex) => ({ batchIndex }),
    digits: (index) => ({ digits: DIGIT_OPTIONS[getPrecision()][0][index] }),
    unit: (unit) => ({ requestedChoice: { ...microscopeStore.state.requestedChoice, unit } }),
    parameter: (index, { reader, stage, choice }) => ({
      requestedChoice: listChoices(reader, stage, choice.unit)[index],
    }),
  };
  for (const [name, getChanges] of Object.entries(selectHandlers)) {
    const select = findSelect(panel, name);
    select.addEventListener(
      "change",
      () =>
        microscopeStore.state.view &&
        microscopeStore.update(getChanges(select.selectedIndex, microscopeStore.state.view)),
    );
  }
  const row = findElement(".point input", panel, HTMLInputElement);
  row.addEventListener("change", () => {
    const part = microscopeStore.state.point?.part ?? "train";
    if (row.reportValidity())
      microscopeStore.update({ point: { part, sample: row.valueAsNumber - 1 } });
  });
}

/** Highlight a term on hover or tap. @param {HTMLElement} container */
function mountHighlighting(container) {
  container.addEventListener("pointerover", (event) =>
    microscopeStore.update({
      highlightedSource: findClosest(event, "[data-source]")?.dataset.source ?? "",
    }),
  );
  container.addEventListener(
    "pointerleave",
    ({ pointerType }) =>
      pointerType === "touch" || microscopeStore.update({ highlightedSource: "" }),
  );
  microscopeStore.watch(["highlightedSource"], () => {
    for (const term of findElements("[data-source]", container))
      term.classList.toggle(
        "highlighted",
        term.dataset.source === microscopeStore.state.highlightedSource,
      );
  });
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  saveItem("traced", true);
  startNavigation();
  mountOverlay(findElement("canvas.stage-overlay", document, HTMLCanvasElement));
  mountActivationPlot(findElement(".activation-plot", panel));
  mountToggles(panel);
  mountResponsibilities(panel);
  mountControls(panel);
  mountHighlighting(findElement(".formulas", panel));
  document.addEventListener("keydown", onKeyDown, true);
  microscopeStore.watch(["view", "form", "errorMessage", "chain"], () => renderPanel(panel));
  microscopeStore.watch(["pathIndex"], () => highlightPath(panel));
  microscopeStore.watch(["step", "form"], () => findElement(".formulas", panel).scrollTo(0, 0));
  microscopeStore.watch(["view"], () =>
    store.update({ inspecting: Boolean(microscopeStore.state.view) }),
  );
}
