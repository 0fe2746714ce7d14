/** The list of kept runs, where they are named, opened, deleted and selected. */

import { showToast } from "../controls/toast.js";
import { requestJson } from "../core/api.js";
import { createIcon, findElement, findElements, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { describeSpec } from "../experiments/labels.js";
import { getRunPagePath } from "../sharing/pages.js";
import { formatScore, getDataTitle, getScoreLabel } from "./labels.js";
import { fetchRuns, formatTimestamp, MAX_COMPARED_RUNS, runsStore, selectRuns } from "./state.js";
import { createRunThumbnail } from "./thumbnail.js";

/** @import { KeptRun } from "./state.js" */

const MAX_LENGTHS = { name: 80, note: 2000 };

/** @param {KeptRun} run @param {"name" | "note"} field */
function createLabelField(run, field) {
  const element = h(field === "name" ? "input" : "textarea", {
    class: `run-${field}`,
    maxlength: MAX_LENGTHS[field],
    rows: field === "note" && 1,
    placeholder: t(`runs.${field}_placeholder`),
    "aria-label": t(`runs.${field}`),
  });
  element.value = run[field];
  /** @type {Promise<unknown>} */
  let lastRequest = Promise.resolve();
  // Save while typing, because closing the tab fires no `change` event.
  element.addEventListener("input", () => {
    const saveValue = async () => {
      const { value } = element;
      if (value === run[field]) return;
      await requestJson("PATCH", `api/runs/${run.id}`, { [field]: value });
      run[field] = value;
      runsStore.update({
        runs: (runsStore.state.runs ?? []).map((other) =>
          other.id === run.id ? { ...other, [field]: value } : other,
        ),
      });
    };
    lastRequest = lastRequest.then(saveValue, saveValue);
  });
  return element;
}

/** @param {string} id @param {HTMLInputElement} checkbox */
function toggleSelection(id, checkbox) {
  const otherIds = runsStore.state.selectedIds.filter((otherId) => otherId !== id);
  if (otherIds.length < MAX_COMPARED_RUNS)
    return selectRuns(checkbox.checked ? [...otherIds, id] : otherIds);
  checkbox.checked = false;
  showToast(t("runs.compare.full", { most: MAX_COMPARED_RUNS }));
}

/** @param {KeptRun} run @param {HTMLButtonElement} button */
async function openRun(run, button) {
  button.disabled = true;
  try {
    const { id } = await requestJson("POST", `api/runs/${run.id}/session`);
    const path = getRunPagePath(run.settings, run.images ? "images" : "playground");
    location.assign(`${path}#session=${id}`);
  } finally {
    button.disabled = false;
  }
}

/** @param {KeptRun} run */
async function deleteRun(run) {
  if (!confirm(t("runs.delete_confirm", { name: run.name || getDataTitle(run) }))) return;
  await requestJson("DELETE", `api/runs/${run.id}`);
  await fetchRuns();
}

/** @param {KeptRun} run */
function describeProgress(run) {
  const split = run.test_loss === null ? "train" : "test";
  const scores = [`${split}_loss`, `${split}_accuracy`]
    .filter((name) => run[/** @type {"test_loss"} */ (name)] !== null)
    .map((name) => `${getScoreLabel(name)} ${formatScore(run, name)}`);
  const state = run.state === "diverged" ? [t("experiments.states.diverged")] : [];
  return [t("runs.epochs", { count: run.epoch }), ...state, ...scores].join(" · ");
}

/** @param {KeptRun} run */
function createRunItem(run) {
  const checkbox = h("input", { type: "checkbox", "aria-label": t("runs.compare.select") });
  checkbox.onchange = () => toggleSelection(run.id, checkbox);
  const openButton = h("button", { type: "button", class: "open-run" }, t("runs.open"));
  openButton.onclick = () => openRun(run, openButton);
  const deleteButton = h(
    "button",
    {
      type: "button",
      class: "icon-button delete-run",
      "aria-label": t("runs.delete"),
      "data-help": t("runs.delete"),
      onclick: () => deleteRun(run),
    },
    createIcon("trash"),
  );
  return h(
    "li",
    { class: "panel", "data-run": run.id },
    h("label", {}, createRunThumbnail(run.id), checkbox),
    h(
      "div",
      {},
      createLabelField(run, "name"),
      h("p", {}, `${getDataTitle(run)} · ${describeSpec(run.settings, [])}`),
      h("p", { class: "run-scores" }, describeProgress(run)),
      createLabelField(run, "note"),
    ),
    h("footer", {}, h("small", {}, formatTimestamp(run.kept_at)), deleteButton, openButton),
  );
}

/** @param {HTMLElement} section */
export function mountRunList(section) {
  const list = findElement("ul", section);
  runsStore.watch(["runs", "selectedIds"], () => {
    const { runs, selectedIds } = runsStore.state;
    if (!runs) return;
    findElement(".no-runs", section).hidden = runs.length > 0;
    // Existing items stay in the document, so that a field keeps its focus and its text.
    const items = new Map(findElements("li", list).map((item) => [item.dataset.run, item]));
    for (const [id, item] of items) if (!runs.some((run) => run.id === id)) item.remove();
    for (const [index, run] of runs.entries()) {
      const item = items.get(run.id) ?? createRunItem(run);
      if (list.children[index] !== item) list.insertBefore(item, list.children[index] ?? null);
      findElement("[type=checkbox]", item, HTMLInputElement).checked = selectedIds.includes(run.id);
    }
    const showButton = findElement(".show-comparison", section);
    showButton.hidden = selectedIds.length < 2;
    setText(showButton, t("runs.compare.show", { count: selectedIds.length }));
  });
}
