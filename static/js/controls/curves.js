/** Loss and accuracy values, learning curves, pinned runs and the timeline slider. */

import { findElement, findElements, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { loadItem, saveItem } from "../core/storage.js";
import { on, state, store } from "../core/store.js";
import {
  formatCount,
  formatDecimal,
  formatPercent,
  getOptionLabel,
  hasText,
  t,
} from "../core/text.js";
import { getPalette } from "../drawing/palette.js";
import { Chart } from "../drawing/plotly.js";
import { getFieldTextKey } from "./schema.js";

const MAX_PINS = 4;
// Indices into a history row: training, test and validation.
const LOSS_COLUMNS = [1, 2, 5];
const ACCURACY_COLUMNS = [3, 4, 6];

/**
 * Return one description per changed spec path, without duplicates.
 * @param {Record<string, any>} changes
 */
export function describeChanges(changes) {
  const lines = Object.entries(changes).map(([path, value]) => {
    const key = `${getFieldTextKey(path)}.label`;
    const label = t(hasText(key) ? key : `page.curves.edited.${path.split(".")[0]}`);
    return value === null || !hasText(key) ? label : `${label} → ${getOptionLabel(value)}`;
  });
  return [...new Set(lines)];
}

/** @param {number[][][]} pins @param {boolean} logarithmic @param {boolean} isReport */
function buildFigure(pins, logarithmic, isReport) {
  const { history, marks, status, layout, rewound } = state;
  const colours = getPalette();
  const isClassification = layout?.task === "classification";
  /** @type {(rows: number[][], column: number, name: string, line: object) => object} */
  const buildTrace = (rows, column, name, line) => ({
    x: rows.map((row) => row[0]),
    y: rows.map((row) => row[column]),
    yaxis: ACCURACY_COLUMNS.includes(column) ? "y2" : "y",
    mode: rows.length > 1 ? "lines" : "markers",
    marker: { size: 5, ...line },
    cliponaxis: false,
    hovertemplate: `${name} %{y:${ACCURACY_COLUMNS.includes(column) ? ".1%" : ".4~g"}}<extra></extra>`,
    name,
    line,
  });
  const traces = [LOSS_COLUMNS, ...(isClassification ? [ACCURACY_COLUMNS] : [])].flatMap(
    ([column, testColumn, validationColumn]) => [
      ...pins.map((rows, index) =>
        buildTrace(rows, column, t("page.curves.pinned", { number: index + 1 }), {
          color: isReport ? colours.classes[index] : colours.faint,
          width: 1.25,
        }),
      ),
      buildTrace(history, column, t("page.train"), { color: colours.ink, width: 1.5 }),
      ...(layout?.rows.test
        ? [
            buildTrace(history, testColumn, t("page.test"), {
              color: colours.accent,
              width: 1.5,
              dash: "3px,2px",
            }),
          ]
        : []),
      ...(layout?.rows.validation
        ? [
            buildTrace(history, validationColumn, t("scores.validation"), {
              color: colours.classes[2],
              width: 1.5,
              dash: "7px,3px",
            }),
          ]
        : []),
    ],
  );
  traces.push({
    x: marks.map((mark) => mark.epoch),
    y: marks.map(() => 0.95),
    text: marks.map((mark) => describeChanges(mark.changes).join("<br>")),
    yaxis: "y3",
    name: t("charts.edits"),
    mode: "markers",
    marker: { symbol: "triangle-down", size: 8, color: colours.muted },
    hovertemplate: "%{text}<extra></extra>",
  });
  /** @type {(x: number, line: object) => object} */
  const buildVerticalLine = (x, line) => ({
    type: "line",
    x0: x,
    x1: x,
    yref: "paper",
    y0: 0,
    y1: 1,
    line,
  });
  // On a large dataset an epoch takes seconds and most progress is in the first, so the axis starts
  // at one epoch.
  const minEpochRange = status?.subset ? 1 : 10;
  const lastEpoch = Math.max(
    minEpochRange,
    ...[history, ...pins].map((rows) => rows.at(-1)?.[0] ?? 0),
  );
  const lossDomain = isClassification ? [0.45, 1] : [0, 1];
  const hasLowAccuracy = [history, ...pins].some((rows) =>
    rows.some((row) => ACCURACY_COLUMNS.some((column) => row[column] < 0.46)),
  );
  const minAccuracy = hasLowAccuracy ? 0 : 0.5;
  return {
    traces,
    axisTitles: { xaxis: t("page.epoch"), yaxis: t("page.loss"), yaxis2: t("page.accuracy") },
    layout: {
      margin: { l: 40, r: 8, t: 4, b: 18 },
      hovermode: "x unified",
      xaxis: {
        range: [0, lastEpoch],
        showgrid: false,
        anchor: isClassification ? "y2" : "y",
        nticks: 6,
      },
      yaxis: {
        domain: lossDomain,
        type: logarithmic ? "log" : "linear",
        rangemode: "tozero",
        nticks: 4,
        ticklabelstandoff: 3,
        tickformat: "~g",
        ...(logarithmic && { minorloglabels: "complete" }),
      },
      yaxis2: {
        domain: [0, 0.31],
        tickformat: ".0%",
        range: [minAccuracy - 0.04, 1.04],
        tickvals: [minAccuracy, 1],
        ticklabelstandoff: 3,
        visible: isClassification,
      },
      yaxis3: { overlaying: "y", range: [0, 1], visible: false },
      shapes: [
        ...marks.map((mark) =>
          buildVerticalLine(mark.epoch, { color: colours.faint, width: 1, dash: "dot" }),
        ),
        ...(status?.notice?.key === "scores.stopped_early"
          ? [buildVerticalLine(status.notice.values.epoch, { color: colours.classes[2], width: 1 })]
          : []),
        ...(rewound && status
          ? [buildVerticalLine(status.epoch, { color: colours.accent, width: 1.5 })]
          : []),
      ],
    },
  };
}

/** @param {HTMLElement} panel */
function mountScores(panel) {
  const cells = findElements("[data-score]", panel);
  store.watch(["status"], () => {
    for (const cell of cells) {
      const name = /** @type {"train_loss"} */ (cell.dataset.score);
      const format = /accuracy|baseline/.test(name) ? formatPercent : formatDecimal;
      setText(cell, format(state.status?.[name]));
    }
    findElement(".subset", panel).hidden = !state.status?.subset;
  });
  store.watch(["layout"], () => {
    const { layout } = state;
    if (!layout) return;
    for (const row of findElements("[data-task]", panel))
      row.hidden = row.dataset.task !== layout.task;
    for (const cell of findElements(".validation", panel)) cell.hidden = !layout.rows.validation;
  });
}

/** @param {HTMLInputElement} slider */
function mountTimeline(slider) {
  let isDragging = false;
  slider.addEventListener("pointerdown", () => {
    isDragging = true;
    addEventListener(
      "pointerup",
      () => {
        isDragging = false;
      },
      { once: true },
    );
  });
  const seekToEpoch = (/** @type {number} */ epoch) =>
    session.command("POST", "/seek", { epoch }, "seek");
  slider.addEventListener("input", () => seekToEpoch(slider.valueAsNumber));
  slider.addEventListener("keydown", (event) => {
    // The timeline stores only some epochs, so the step must be large enough to reach the next
    // snapshot.
    const direction = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    const step = Math.ceil(Number(slider.max) / 40);
    seekToEpoch(Math.max(slider.valueAsNumber + direction * step, 0));
  });
  store.watch(["status", "history"], () => {
    if (isDragging) return;
    const [epoch, lastEpoch] = [state.status?.epoch ?? 0, state.history.at(-1)?.[0] ?? 0];
    slider.max = String(Math.max(lastEpoch, 1));
    slider.disabled = lastEpoch === 0;
    slider.value = String(epoch);
    slider.setAttribute("aria-valuetext", `${t("page.epoch")} ${formatCount(epoch)}`);
  });
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  /** @type {number[][][]} */
  let pins = loadItem(`pins:${location.pathname}`, "sessionStorage") ?? [];
  const [logScaleButton, unpinButton] = [findElement(".log", panel), findElement(".unpin", panel)];
  const chart = new Chart(findElement(".chart", panel), (isReport) =>
    buildFigure(pins, logScaleButton.getAttribute("aria-pressed") === "true", isReport),
  );
  const setPins = (/** @type {number[][][]} */ newPins) => {
    pins = newPins;
    unpinButton.hidden = !pins.length;
    saveItem(`pins:${location.pathname}`, pins, "sessionStorage");
    chart.refresh();
  };
  unpinButton.hidden = !pins.length;
  findElement(".pin", panel).addEventListener("click", () =>
    setPins([...pins.slice(1 - MAX_PINS), state.history]),
  );
  unpinButton.addEventListener("click", () => setPins([]));
  on("pins", setPins);
  logScaleButton.addEventListener("click", () => {
    logScaleButton.setAttribute(
      "aria-pressed",
      String(logScaleButton.getAttribute("aria-pressed") !== "true"),
    );
    chart.refresh();
  });
  store.watch(["history", "marks", "layout"], () => state.layout && chart.refresh());
  mountScores(panel);
  mountTimeline(findElement(".timeline input", panel, HTMLInputElement));
}
