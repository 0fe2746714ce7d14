/** The Data panel: built-in datasets and the settings of the selected one. */

import { applyLocks } from "../controls/visibility.js";
import { bootData } from "../core/boot.js";
import { findElement, findElements, h, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { createThumbnail } from "../drawing/points.js";
import { changeData } from "./change-data.js";

const COMPACT_HEIGHT_THRESHOLD = 430;
const FEATURED_DATASETS = ["circle", "xor", "spiral", "blobs", "sine", "iris"];
const PRESERVED_FIELDS = ["samples", "noise", "test_fraction"];

/** Switch to dataset `name`, preserving the settings that still apply. @param {string} name */
function selectDataset(name) {
  if (name === state.spec?.data.name) return;
  const isPlanar = (/** @type {string} */ datasetName) =>
    ["classes", "regression"].includes(bootData.datasets[datasetName]?.group) &&
    bootData.datasets[datasetName].columns === 2;
  const getNewData = (/** @type {Record<string, any>} */ data) => {
    if (!(data.name in bootData.datasets)) return { name };
    const { reads } = bootData.datasets[name];
    const preservedFields = [
      "seed",
      ...PRESERVED_FIELDS.filter((field) => reads.includes(field)),
      ...(reads.includes("test_fraction") ? ["validation_fraction"] : []),
      ...(isPlanar(name) && isPlanar(data.name) ? ["features"] : []),
    ];
    return { name, ...Object.fromEntries(preservedFields.map((field) => [field, data[field]])) };
  };
  return changeData(getNewData, bootData.datasets[name].classes ? "classification" : "regression");
}

/** @param {string} name */
const createTile = (name) =>
  h(
    "button",
    {
      class: "tile",
      "data-set": name,
      "data-control": `data.name.${bootData.datasets[name].classes ? "classification" : "regression"}`,
      "data-help": t(`data.sets.${name}.help`),
      "data-closes": true,
      onclick: () => selectDataset(name),
    },
    createThumbnail(name),
    h("span", {}, t(`data.sets.${name}.label`)),
  );

/** @param {HTMLElement} list */
function renderAllDatasets(list) {
  const names = Object.keys(bootData.datasets);
  for (const group of new Set(names.map((name) => bootData.datasets[name].group))) {
    const groupNames = names.filter((name) => bootData.datasets[name].group === group);
    list.append(
      h(
        "section",
        {},
        h("h3", {}, t(`data.groups.${group}`)),
        h("div", { class: "tiles" }, ...groupNames.map(createTile)),
      ),
    );
  }
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  const tiles = findElement(".tiles", panel);
  tiles.append(...FEATURED_DATASETS.map(createTile));
  renderAllDatasets(findElement("#all-sets .groups"));
  // A container query would be evaluated twice in every layout pass.
  new ResizeObserver(([{ contentRect }]) =>
    panel.classList.toggle("low", contentRect.height < COMPACT_HEIGHT_THRESHOLD),
  ).observe(panel);
  const resampleButton = findElement("#new-points", panel);
  resampleButton.addEventListener("click", () =>
    session.patch({ data: { seed: Math.floor(Math.random() * 1e6) } }, { reset: true }),
  );

  store.watch(["spec"], () => {
    const { spec, layout } = state;
    if (!spec || !layout) return;
    const { name } = spec.data;
    const isBuiltIn = Object.hasOwn(bootData.datasets, name ?? "");
    // A dataset selected from the full list replaces the last tile, so the selection stays visible.
    const lastTileName =
      isBuiltIn && !FEATURED_DATASETS.includes(name) ? name : FEATURED_DATASETS.at(-1);
    if (findElements(".tile", tiles).at(-1)?.dataset.set !== lastTileName)
      tiles.lastElementChild?.replaceWith(createTile(lastTileName));
    for (const button of findElements("[data-set]"))
      button.setAttribute("aria-pressed", String(button.dataset.set === name));
    const usedFields = isBuiltIn
      ? bootData.datasets[name].reads
      : ["test_fraction", ...(spec.data.formula ? ["samples", "noise"] : [])];
    const tableName = findElement(".table-name", panel);
    tableName.hidden = !layout.table_name;
    tableName.title = layout.table_name;
    setText(tableName, layout.table_name);
    for (const setting of findElements("[data-reads]", panel))
      setting.hidden = !usedFields.includes(setting.dataset.reads ?? "");
    const rowsKey = layout.rows.test ? "data.rows" : "data.rows_unsplit";
    resampleButton.hidden = !name || !usedFields.length;
    setText(
      findElement(".rows", panel),
      t(layout.rows.validation ? "scores.rows" : rowsKey, layout.rows),
    );
    applyLocks();
  });
}
