/** The table that compares the latest sliding window with the latest YOLO network. */

import { requestJson } from "../core/api.js";
import { findElements, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { loadItem, saveItem } from "../core/storage.js";
import { state, store } from "../core/store.js";
import { formatCount, formatSignificant, t } from "../core/text.js";
import { detectionStore, getMethod } from "./state.js";

const STORAGE_KEY = "detection:comparison";
// A measurement scans 100 scenes, so it is repeated only this often during training.
const PLAYING_INTERVAL_MS = 5000;

/** @type {Record<string, (value: number) => string>} */
const FORMATTERS = {
  epoch: formatCount,
  map: (value) => value.toFixed(2),
  iou: (value) => value.toFixed(2),
  passes: formatCount,
  multiplications: (value) =>
    t("detection.comparison.millions", { value: formatSignificant(value / 1e6, 2) }),
  seconds: (value) =>
    t("detection.comparison.milliseconds", { value: formatSignificant(value * 1e3, 2) }),
};

/** @type {Record<string, Record<string, number>>} */
const results = loadItem(STORAGE_KEY) ?? {};
let [measuredKey, measuredAt, isMeasuring] = ["", 0, false];

function renderTable() {
  for (const cell of findElements(".method-comparison [data-measure]")) {
    const { column = "", measure = "" } = cell.dataset;
    setText(cell, results[column] ? FORMATTERS[measure](results[column][measure]) : "–");
  }
}

async function measureIfChanged() {
  const [method, { stride }] = [getMethod(), detectionStore.state.options];
  if (method === "localization" || !state.status?.updates || isMeasuring) return;
  const key = JSON.stringify([state.spec, state.status.updates, stride]);
  const isDue = !state.playing || performance.now() - measuredAt > PLAYING_INTERVAL_MS;
  if (key === measuredKey || !isDue) return;
  [measuredKey, isMeasuring] = [key, true];
  try {
    const result = await requestJson("POST", `${session.path}/detection-scores`, { stride });
    // The layout lags behind a switch of sessions, so the reply identifies the method.
    results[result.method] = result;
    saveItem(STORAGE_KEY, results);
    renderTable();
  } finally {
    [measuredAt, isMeasuring] = [performance.now(), false];
  }
  await measureIfChanged();
}

renderTable();
store.watch(["status", "playing"], measureIfChanged);
detectionStore.watch(["options"], measureIfChanged);
