/** Creates one drawer tab per section. Clicking the active tab closes the drawer. */

import { findElement, findElements, h } from "../core/dom.js";
import { scheduleRender, state, store } from "../core/store.js";

/** @param {HTMLElement} drawer */
export default function mount(drawer) {
  const sections = findElements("[data-tab]", drawer);
  /** @type {HTMLElement[]} */
  const tabs = sections.map(({ id, dataset }, index) =>
    h(
      "button",
      {
        class: "tab",
        "aria-controls": id,
        "data-control": `drawer.${id}`,
        "data-help": dataset.about,
        onclick: () => {
          store.update({ drawer: state.drawer === id ? null : id });
          scheduleRender(() => {
            tabs[index].scrollIntoView({ block: "nearest", inline: "center" });
            drawer.scrollIntoView({ block: "nearest" });
          });
        },
      },
      dataset.tab,
    ),
  );
  findElement(".tabs", drawer).prepend(...tabs);
  findElement(".close-drawer", drawer).addEventListener("click", () =>
    store.update({ drawer: null }),
  );
  store.watch(["drawer"], () => {
    drawer.classList.toggle("open", state.drawer !== null);
    sections.forEach((section, index) => {
      section.hidden = section.id !== state.drawer;
      tabs[index].setAttribute("aria-expanded", String(!section.hidden));
    });
  });
}
