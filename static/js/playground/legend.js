/** Legend, axis selectors and display toggles of the Output panel. */

import { bootData } from "../core/boot.js";
import { findElement, findElements, h } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { formatSignificant, getDataLabel, t } from "../core/text.js";
import { createSwatch } from "../drawing/points.js";

const MAX_LEGEND_CLASSES = 10;

/** @param {import("../core/types.js").Layout} layout */
function createLegendEntries({ classes, target_scaling, columns }) {
  if (classes) {
    const classEntries = classes
      .slice(0, MAX_LEGEND_CLASSES)
      .map((name, label) => h("span", {}, createSwatch(label), getDataLabel(name)));
    return classes.length > classEntries.length ? [...classEntries, "…"] : classEntries;
  }
  if (columns.length === 1)
    return [h("span", {}, h("i", { class: "line-key" }), t("playground.fit"))];
  const [shift, scale] = target_scaling ?? [0, 1];
  return [
    h(
      "span",
      {},
      formatSignificant(shift - scale),
      h("i", { class: "ramp" }),
      formatSignificant(shift + scale),
    ),
  ];
}

/**
 * Return the two columns to plot, preferring numeric to categorical ones.
 * @param {import("../core/types.js").Layout["columns"]} columns
 */
function getDefaultAxes(columns) {
  const numeric = [...columns.keys()].filter((index) => !columns[index].categories);
  return columns.length > 2 ? [...new Set([...numeric, 0, 1])].slice(0, 2) : [0, 1];
}

/** @param {HTMLElement} panel */
export function mountLegend(panel) {
  const pickers = /** @type {HTMLSelectElement[]} */ (findElements(".axes select", panel));
  pickers.forEach((picker, pickerIndex) => {
    picker.addEventListener("change", () => {
      const selectedColumn = Number(picker.value);
      // Selecting the other axis's column swaps the axes.
      const axes = state.axes.map((axis, axisIndex) =>
        axisIndex === pickerIndex
          ? selectedColumn
          : axis === selectedColumn
            ? state.axes[pickerIndex]
            : axis,
      );
      store.update({ axes });
    });
  });
  let datasetKey = "";
  store.watch(["layout", "axes", "theme"], () => {
    const { layout } = state;
    if (!layout) return;
    const { columns } = layout;
    const name = state.spec?.data.name;
    if (datasetKey !== `${name} ${columns.length}`)
      store.update({ axes: bootData.datasets[name]?.axes ?? getDefaultAxes(columns) });
    datasetKey = `${name} ${columns.length}`;
    findElement(".legend", panel).replaceChildren(...createLegendEntries(layout));
    findElement("#mistakes", panel).hidden = !layout.classes;
    // A regression on one input is drawn as a curve, which `discretize` does not affect.
    findElement("#discretize", panel).hidden = !layout.classes && columns.length === 1;
    findElement(".axes", panel).hidden = columns.length <= 2;
    pickers.forEach((picker, pickerIndex) => {
      picker.replaceChildren(
        ...columns.map(({ name }, index) => h("option", { value: index }, getDataLabel(name))),
      );
      picker.value = String(state.axes[pickerIndex]);
    });
  });
  findElement("#mistakes", panel).addEventListener("click", async () =>
    (await import("../views/mistakes.js")).toggleMistakes(),
  );
  for (const key of /** @type {const} */ (["showTest", "discretize"])) {
    const button = findElement(`#${key}`, panel);
    button.addEventListener("click", () => store.update({ [key]: !state[key] }));
    store.watch([key], () => button.setAttribute("aria-pressed", String(state[key])));
  }
}
