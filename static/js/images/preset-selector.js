/** Selectors for the image data set and the network preset. */

import { requestJson } from "../core/api.js";
import { findElement, findElements, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { dispatch, state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { imageCatalog, imagesStore } from "./state.js";

const PRESET_PAIRS = [
  ["residual", "plain"],
  ["rbm", "deep_sigmoid"],
];
// Pre-training takes 80 epochs on the small digits, which is too long at the page's default pace.
const PRETRAINING_PACE = 10;

/** @type {Record<string, Record<string, import("../core/types.js").Spec>>} */
let presets = {};

/** Return the name of the preset that matches the session's hidden layers, if any. */
export function getCurrentPreset() {
  const hidden = JSON.stringify(state.spec?.network.hidden);
  const datasetPresets = presets[state.spec?.data.name] ?? {};
  return Object.keys(datasetPresets).find(
    (name) =>
      JSON.stringify(datasetPresets[name].network.hidden) === hidden &&
      !datasetPresets[name].training.pretraining === !state.spec?.training.pretraining,
  );
}

/** @param {string} name @param {HTMLElement} missingNotice */
async function selectDataset(name, missingNotice) {
  // Not cached, because the data set may have been downloaded since the last request.
  const { installed } = await requestJson("GET", "api/images");
  missingNotice.hidden = installed[name];
  setText(
    findElement("p", missingNotice),
    t("images.missing.title", { title: t(`images.sets.${name}.label`) }),
  );
  setText(findElement("code", missingNotice), t("images.fetch.command", { name }));
  if (!installed[name] || name === state.spec?.data.name) return;
  const preset = presets[name][getCurrentPreset() ?? ""];
  const { data } = presets[name].linear;
  await (preset ? session.loadSpec(preset) : session.patch({ data }, { reset: true }));
  // Pinned curves from another data set are not comparable.
  dispatch("pins", []);
  imagesStore.update({ draft: null });
}

/** @param {string} name */
async function selectNetwork(name) {
  const stack = (await imageCatalog).giants[name];
  if (stack) {
    // Only the layer stack changes, and on narrow screens it is outside the viewport.
    if (findElement(".stack").getBoundingClientRect().top > innerHeight)
      findElement(".stack").scrollIntoView();
    return imagesStore.update({ draft: { stack, referenceNetwork: name } });
  }
  const previousPreset = getCurrentPreset() ?? "";
  imagesStore.update({ draft: null });
  if (name === previousPreset) return;
  // Pin the curves when switching between the presets of a pair, for comparison.
  if (
    PRESET_PAIRS.some((pair) => pair.includes(name) && pair.includes(previousPreset)) &&
    state.status?.epoch
  )
    findElement(".curves .pin").click();
  if (name === "rbm" && Number(state.pace) < PRETRAINING_PACE) session.setPace(PRETRAINING_PACE);
  await session.loadSpec((presets[state.spec?.data.name] ?? presets.digits)[name]);
}

/** @param {HTMLElement} panel */
export default async function mount(panel) {
  ({ presets } = await imageCatalog);
  const [datasetChips, networkChips] = [
    findElements("[data-set]", panel),
    findElements("[data-network]", panel),
  ];
  for (const chip of datasetChips)
    chip.onclick = () => selectDataset(chip.dataset.set ?? "", findElement(".missing", panel));
  for (const chip of networkChips) chip.onclick = () => selectNetwork(chip.dataset.network ?? "");
  const renderSelection = () => {
    const { draft } = imagesStore.state;
    const network = draft ? draft.referenceNetwork : getCurrentPreset();
    for (const chip of datasetChips)
      chip.setAttribute("aria-pressed", String(chip.dataset.set === state.spec?.data.name));
    for (const chip of networkChips)
      chip.setAttribute("aria-pressed", String(chip.dataset.network === network));
  };
  store.watch(["spec"], renderSelection);
  imagesStore.watch(["draft"], renderSelection);
}
