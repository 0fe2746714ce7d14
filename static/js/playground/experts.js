/** In a mixture of experts, the Network panel shows the gate and each expert instead of units. */

import { findElement, h, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { formatPercent, t } from "../core/text.js";
import { PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { drawExpert, drawGate, getExpertColour } from "../drawing/experts.js";
import { getView } from "../views/tab.js";

const [GRID_SIZE, CURVE_POINTS] = [40, 120];
// These match the gap and the caption in experts.css.
const [GAP, CAPTION_HEIGHT] = [12, 22];
const MIN_SIDE_WITH_SHARE = 128;

/** Return the experts view, or null while it belongs to another number of experts. */
function getCurrentView() {
  const view = getView("experts");
  return view?.shares?.length === state.layout?.experts ? view : null;
}

/** @param {number} index The expert's index, or -1 for the gate. */
function createFigure(index) {
  const name = index < 0 ? t("experts.gate") : t("experts.expert", { number: index + 1 });
  const [element, share] = [h("canvas", { role: "img", "aria-label": name }), h("small")];
  const figure = h("figure", {}, h("figcaption", {}, h("b", {}, name), share), element);
  const canvas = new Canvas(element, (context, width, height) => {
    const [view, { layout, surface }] = [getCurrentView(), state];
    if (!view || !layout || !surface) return;
    const plotScale = new PlotScale({ x: 0, y: 0, width, height }, surface.xRange, surface.yRange);
    if (index < 0) drawGate(context, view.gate, plotScale);
    else drawExpert(context, view, index, plotScale, layout);
  });
  function refreshFigure() {
    canvas.refresh();
    if (index < 0) return;
    figure.style.setProperty("--expert", getExpertColour(index));
    const value = getCurrentView()?.shares[index];
    setText(
      share,
      value === undefined ? "" : t("experts.share", { share: formatPercent(value, 0) }),
    );
  }
  return { figure, refreshFigure, dispose: canvas.dispose };
}

/** Choose the number of columns that gives the largest pictures. @param {HTMLElement} grid */
function fitFigures(grid) {
  const count = grid.children.length;
  const sides = Array.from({ length: count }, (_, index) =>
    Math.min(
      (grid.clientWidth + GAP) / (index + 1) - GAP,
      (grid.clientHeight + GAP) / Math.ceil(count / (index + 1)) - GAP - CAPTION_HEIGHT,
    ),
  );
  const side = Math.max(...sides, 0);
  grid.style.setProperty("--side", `${Math.floor(side)}px`);
  grid.style.setProperty("--columns", String(sides.lastIndexOf(side) + 1));
  grid.classList.toggle("compact", side < MIN_SIDE_WITH_SHARE);
}

/** @param {HTMLElement} container */
export default function mount(container) {
  const grid = findElement(".figures", container);
  /** @type {ReturnType<typeof createFigure>[]} */
  let figures = [];
  store.watch(["layout", "axes"], () => {
    const { experts = 1, columns } = state.layout ?? {};
    const size = columns?.length === 1 ? CURVE_POINTS : GRID_SIZE;
    container.hidden = experts === 1;
    session.subscribe("experts", container.hidden ? null : { axes: state.axes, size });
    if (container.hidden || figures.length === experts + 1) return;
    for (const { dispose } of figures) dispose();
    figures = Array.from({ length: experts + 1 }, (_, index) => createFigure(index - 1));
    grid.replaceChildren(...figures.map(({ figure }) => figure));
    fitFigures(grid);
  });
  store.watch(["views.experts", "surface", "layout", "theme"], () => {
    for (const { refreshFigure } of figures) refreshFigure();
  });
  new ResizeObserver(() => fitFigures(grid)).observe(grid);
}
