/** Shows only the controls that a lesson step needs, in the step itself or in their panels. */

import "../controls/spec-field.js";
import { getFieldTextKey } from "../controls/schema.js";
import { findElement, findElements, h } from "../core/dom.js";
import { store } from "../core/store.js";
import { hasText } from "../core/text.js";

const ALWAYS_VISIBLE_CONTROLS = [
  "nav",
  "reset",
  "play",
  "step",
  "seed",
  "pace",
  "timeline",
  "log",
  "show_test",
];
// These are edited on the diagram or in the data panel.
const PANEL_EDITED_PATHS =
  /^weights$|^seed$|^data\.(name|features)$|\.(units|shortcut|filters|size|stride|padding)$/;
/** @type {Record<string, string[]>} */
const FIELD_GROUPS = {
  "network.init": ["network.init.kind", "network.init.scale"],
  "training.schedule": ["training.schedule.kind", "training.schedule.epochs"],
  training: ["training.learning_rate", "training.optimizer", "training.batch_size"],
};

/**
 * Create a spec-field for `path`, copying the attributes of the page's existing field.
 * @param {string} path
 */
function createSpecField(path) {
  const templates = [...document.querySelectorAll("template")].map(({ content }) => content);
  const selector = `main spec-field[path="${path}"], spec-field[path="${path.replace("*", "#")}"]`;
  const [existingField] = [document, ...templates].flatMap((root) => findElements(selector, root));
  const field = document.createElement("spec-field");
  for (const name of ["ladder", "slider", "percent", "when"]) {
    const value = existingField?.getAttribute(name);
    if (value != null && !value.includes("#")) field.setAttribute(name, value);
  }
  field.setAttribute("path", path);
  // Each change restarts from the same initial weights, so that runs are comparable.
  field.toggleAttribute("reset");
  return field;
}

/**
 * @param {HTMLElement} section
 * @param {string[]} names Fields of the spec, and `weights`.
 * @param {string[]} tabs Ids of the drawer tabs to show.
 */
export function showControls(section, names, tabs) {
  const paths = [...new Set(names.flatMap((name) => FIELD_GROUPS[name] ?? name))].filter(
    (path) =>
      !PANEL_EDITED_PATHS.test(path) &&
      hasText(`${getFieldTextKey(path)}.label`) &&
      path !== "network.hidden",
  );
  for (const container of findElements(".lesson .step-controls")) container.replaceChildren();
  findElement(".step-controls", section).append(...paths.map(createSpecField));
  const visibleControls = names.map((name) => name.replace(".*", ""));
  store.update({
    only: [...ALWAYS_VISIBLE_CONTROLS, ...visibleControls, ...tabs.map((tab) => `drawer.${tab}`)],
    hidden: tabs.length ? [] : ["drawer"],
  });
  const panel = findElement(".lesson");
  panel.classList.toggle(
    "with-data",
    visibleControls.includes("data.name") || visibleControls.includes("data"),
  );
  panel.classList.toggle(
    "with-layers",
    visibleControls.some((name) => /^network($|\.hidden)/.test(name)),
  );
}

/**
 * Convert the blockquotes in `section` to collapsed hints.
 * @type {(section: HTMLElement, label: string) => void}
 */
export function collapseHints(section, label) {
  for (const blockquote of findElements("blockquote", section)) {
    const hint = h("details", { class: "prose" }, h("summary", {}, label));
    hint.append(...blockquote.childNodes);
    blockquote.remove();
    findElement(".attempt", section).append(hint);
  }
}
