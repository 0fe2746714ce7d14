/** Shows one explorer at a time. A lesson selects one through the store's `drawer`. */

import { findElement, findElements } from "../../core/dom.js";
import { state, store } from "../../core/store.js";

/** @param {HTMLElement} panel */
export default function mount(panel) {
  const explorers = findElements(".explorer", panel);
  const findTab = (/** @type {string} */ id) => findElement(`[aria-controls=${id}]`, panel);
  /** @param {HTMLElement} selected */
  function showExplorer(selected) {
    for (const explorer of explorers) {
      explorer.hidden = explorer !== selected;
      findTab(explorer.id).setAttribute("aria-pressed", String(!explorer.hidden));
    }
  }
  for (const { id } of explorers)
    findTab(id).addEventListener("click", () => store.update({ drawer: id }));
  showExplorer(explorers[0]);
  store.watch(["drawer"], () => {
    const selected = explorers.find(({ id }) => id === state.drawer);
    if (!selected) return;
    showExplorer(selected);
    if (!document.querySelector(".lesson")) return;
    panel.classList.add("requested");
    panel.scrollIntoView();
  });
}
