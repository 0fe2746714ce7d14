/** The confusion matrix and a gallery of misclassified images. */

import { requestJson } from "../core/api.js";
import { findElement, h, runWhileVisible, setText } from "../core/dom.js";
import { toRows } from "../core/frames.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { formatCount, formatPercent, t } from "../core/text.js";
import { getView } from "../views/tab.js";
import { fetchImages } from "./image-cache.js";
import { getClassLabel, imagesStore } from "./state.js";
import { enableArrowNavigation, getGroupButtonAttributes, ImageTile, resizeList } from "./tile.js";

/**
 * @typedef {{part: string, rows: number, confusion: number[][], mistakes: number[][]}}
 *   ConfusionReport
 */

const [CLASS_COUNT, MAX_GALLERY_ITEMS] = [10, 24];
const DEBOUNCE_MS = 400;

/** @type {ConfusionReport | null} */
let report = null;
/** [true class, predicted class] filter for the gallery; null shows all. @type {number[] | null} */
let selectedCell = null;
/** @type {ReturnType<typeof createGalleryItem>[]} */
const galleryItems = [];

/** @param {number} position */
function createGalleryItem(position) {
  const [tile, caption] = [new ImageTile(), h("small")];
  return {
    tile,
    caption,
    element: h("button", getGroupButtonAttributes(position), tile.element, caption),
  };
}

/** @param {HTMLElement} panel */
function buildMatrix(panel) {
  const classes = Array.from({ length: CLASS_COUNT }, (_, index) => index);
  const createHeader = (/** @type {string} */ scope) => h("th", { scope }, h("span"));
  const createCell = (/** @type {number} */ trueClass, /** @type {number} */ predictedClass) => {
    const onclick = () => {
      const isSelected = String(selectedCell) === String([trueClass, predictedClass]);
      selectedCell =
        isSelected || trueClass === predictedClass ? null : [trueClass, predictedClass];
      renderReport(panel);
    };
    const kind = trueClass === predictedClass ? "right" : "wrong";
    return h(
      "td",
      {},
      h("button", {
        ...getGroupButtonAttributes(trueClass + predictedClass),
        class: kind,
        onclick,
      }),
    );
  };
  findElement("tbody", panel).append(
    h("tr", {}, h("td"), ...classes.map(() => createHeader("col"))),
    ...classes.map((trueClass) =>
      h(
        "tr",
        {},
        createHeader("row"),
        ...classes.map((predictedClass) => createCell(trueClass, predictedClass)),
      ),
    ),
  );
  enableArrowNavigation(findElement("tbody", panel), CLASS_COUNT);
}

/** @param {HTMLElement} table @param {number[][]} confusion */
function renderMatrix(table, confusion) {
  table.classList.toggle("text-labels", typeof state.layout?.classes?.[0] === "string");
  for (const [index, header] of table.querySelectorAll("th span").entries())
    setText(header, getClassLabel(index % CLASS_COUNT));
  const maxErrorCount = Math.max(
    ...confusion.flatMap((row, rowIndex) =>
      row.filter((_, columnIndex) => columnIndex !== rowIndex),
    ),
    1,
  );
  for (const [index, button] of table.querySelectorAll("button").entries()) {
    const [trueClass, predictedClass] = [Math.floor(index / CLASS_COUNT), index % CLASS_COUNT];
    const cellCount = confusion[trueClass][predictedClass];
    const values = {
      count: cellCount,
      truth: getClassLabel(trueClass),
      answer: getClassLabel(predictedClass),
    };
    setText(button, cellCount ? String(cellCount) : "");
    button.style.setProperty(
      "--share",
      formatPercent(0.55 * Math.sqrt(Math.min(cellCount / maxErrorCount, 1))),
    );
    button.setAttribute("aria-label", t("images.misread.cell", values));
    button.setAttribute(
      "aria-pressed",
      String(String(selectedCell) === String([trueClass, predictedClass])),
    );
  }
}

/** @param {HTMLElement} panel */
async function renderReport(panel) {
  const [currentReport, cell] = [report, selectedCell];
  if (!currentReport) return;
  const { part, rows, confusion } = currentReport;
  renderMatrix(findElement("table", panel), confusion);
  const errorCount = confusion.reduce((remaining, row, index) => remaining - row[index], rows);
  const summary = {
    wrong: formatCount(errorCount),
    rows: formatCount(rows),
    share: formatPercent(errorCount / rows, 2),
  };
  setText(findElement(".error-count", panel), t(`images.misread.${part}`, summary));
  const mistakes = currentReport.mistakes
    .filter(([, ...pair]) => !cell || String(pair) === String(cell))
    .slice(0, MAX_GALLERY_ITEMS);
  const samples = await fetchImages(mistakes.map(([index]) => index));
  if (currentReport !== report || cell !== selectedCell) return;
  const [trueClass, predictedClass] = cell?.map(getClassLabel) ?? [];
  const key = !mistakes.length ? "none" : cell ? "opened" : "surest";
  setText(
    findElement(".caption", panel),
    t(`images.misread.${key}`, { truth: trueClass, answer: predictedClass }),
  );
  resizeList(findElement(".gallery", panel), galleryItems, mistakes.length, createGalleryItem);
  for (const [position, [index, ...pair]] of mistakes.entries()) {
    const { tile, caption, element } = galleryItems[position];
    tile.drawImage(samples[position].image, samples[position].white);
    setText(caption, pair.map(getClassLabel).join(" → "));
    element.onclick = () => {
      imagesStore.update({ image: { part, index }, target: null });
      findElement(".reader").scrollIntoView({ block: "nearest" });
    };
  }
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  let timer = 0;
  /** Evaluate the full split while paused. During training only a subset is evaluated. */
  const evaluateFullSplit = async () => {
    const streamedReport = getView("misread");
    const fullReport = await requestJson("POST", `${session.path}/misread`);
    if (getView("misread") !== streamedReport || state.playing) return;
    report = fullReport;
    renderReport(panel);
  };
  buildMatrix(panel);
  enableArrowNavigation(findElement(".gallery", panel));
  runWhileVisible(panel, () => {
    session.subscribe("misread", {});
    return () => session.subscribe("misread", null);
  });
  store.watch(["views.misread", "playing"], () => {
    clearTimeout(timer);
    const streamedReport = getView("misread");
    // Discard the report when unsubscribed: its indices are invalid if the data changes.
    report = streamedReport && {
      ...streamedReport,
      confusion: toRows(streamedReport.confusion),
      mistakes: toRows(streamedReport.mistakes),
    };
    if (!report) return;
    renderReport(panel);
    if (state.status?.subset && !state.playing) timer = setTimeout(evaluateFullSplit, DEBOUNCE_MS);
  });
  store.watch(["theme"], () => renderReport(panel));
}
