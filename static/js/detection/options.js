/** The controls of the detection page: method, grid size, stride and thresholds. */

import { findElement, findElements, setText } from "../core/dom.js";
import { fetchLastSession, session } from "../core/session.js";
import { saveItem } from "../core/storage.js";
import { state, store } from "../core/store.js";
import { PAGE_NAME } from "../sharing/pages.js";
import { detectionCatalog, detectionStore, getMethod } from "./state.js";

const methodButtons = findElements("[data-select-method]");
const gridButtons = findElements(".grid-size button");
let isSwitching = false;

/** Each method has its own session, so that switching loses no training. @param {string} method */
async function selectMethod(method) {
  if (method === getMethod() || isSwitching) return;
  isSwitching = true;
  try {
    if (!location.hash) saveItem(`session:${PAGE_NAME}-${getMethod()}`, state.sessionId);
    const existing = await fetchLastSession(`${PAGE_NAME}-${method}`);
    if (existing) session.attach(existing.id, PAGE_NAME);
    else await session.open((await detectionCatalog).presets[method], PAGE_NAME);
  } finally {
    isSwitching = false;
  }
}

/** Return the index of the last pooling layer, whose size sets the grid's. */
const findLastPool = () =>
  state.spec?.network.hidden.findLastIndex(({ type }) => type === "pool") ?? -1;

/** @param {number} side */
function setGridSide(side) {
  const index = findLastPool();
  if (!state.spec || !state.layout) return;
  const size = Math.max(Math.floor(state.layout.shapes[index][1] / side), 1);
  const { hidden } = state.spec.network;
  session.patch({
    network: { hidden: hidden.with(index, { ...hidden[index], size, stride: size }) },
  });
}

for (const button of methodButtons)
  button.addEventListener("click", () => selectMethod(String(button.dataset.selectMethod)));
for (const button of gridButtons)
  button.addEventListener("click", () => setGridSide(Number(button.dataset.side)));

store.watch(["layout"], () => {
  if (!state.layout) return;
  findElement(".detection").dataset.method = getMethod();
  for (const button of methodButtons)
    button.ariaPressed = String(button.dataset.selectMethod === getMethod());
  for (const button of gridButtons) {
    button.ariaPressed = String(Number(button.dataset.side) === state.layout.shapes.at(-1)?.[1]);
    button.toggleAttribute("disabled", findLastPool() < 0);
  }
});

for (const name of /** @type {const} */ (["min_score", "max_iou", "stride"])) {
  const slider = findElement(`#${name}`, document, HTMLInputElement);
  const output = findElement(`.field:has(> #${name}) output`);
  slider.addEventListener("input", () =>
    detectionStore.update({
      options: { ...detectionStore.state.options, [name]: slider.valueAsNumber },
    }),
  );
  detectionStore.watch(["options"], () => {
    slider.valueAsNumber = detectionStore.state.options[name];
    setText(output, slider.valueAsNumber.toFixed(name === "stride" ? 0 : 2));
  });
}
