/** A lesson step's run buttons and results table. */

import { createIcon, findElement, findElements, h } from "../core/dom.js";
import { session } from "../core/session.js";
import { dispatch, state, store } from "../core/store.js";
import { formatMetric, getMetricLabel } from "./metrics.js";
import { pauseAndLoadSpec, playUntilEpoch, scrollToPanel } from "./training.js";

/** @import { Lesson } from "./types.js" */
/** @import { LessonProgress } from "./progress.js" */

/** @type {(section: HTMLElement, lesson: Lesson, progress: LessonProgress) => void} */
export function renderResults(section, lesson, { readings }) {
  const rows = findElements("[data-run]", section).flatMap((button) => {
    const name = button.dataset.run ?? "";
    findElement("use", button).setAttribute("href", readings[name] ? "#icon-check" : "#icon-play");
    return readings[name] ? [{ name, label: button.textContent }] : [];
  });
  const columns = [...new Set(rows.flatMap(({ name }) => lesson.runs[name].report))];
  const table = h(
    "table",
    {},
    h("tr", {}, h("td"), ...columns.map((name) => h("th", { scope: "col" }, getMetricLabel(name)))),
    ...rows.map(({ name, label }) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, label),
        ...columns.map((column) => h("td", {}, formatMetric(column, readings[name][column]))),
      ),
    ),
  );
  findElement(".readings", section).replaceChildren(columns.length ? table : "");
}

/**
 * @param {HTMLElement} panel
 * @param {Lesson} lesson
 * @param {LessonProgress} progress
 * @param {() => void} onResult
 */
export function mountTrials(panel, lesson, progress, onResult) {
  /** The run in progress. @type {{name: string, step: number} | null} */
  let activeRun = null;
  /**
   * History by run name, pinned for comparison while another run of the step trains.
   * @type {Record<string, number[][]>}
   */
  const curves = {};

  async function recordResultIfFinished() {
    const run = activeRun;
    if (!run || state.playing || run.step !== progress.step) return;
    // Frames of the previous run may still be in flight, so fetch the status over REST.
    const status = await session.command("GET", "");
    const { spec, epochs } = lesson.runs[run.name];
    const hasEnded =
      status.state === "paused" ? status.epoch === epochs : status.state !== "running";
    if (activeRun !== run || !hasEnded) return;
    activeRun = null;
    // Discard the result if the spec was edited during the run.
    if (!isDeepEqual(status.spec, spec)) return;
    const names = lesson.steps[run.step].runs.flatMap((name) => lesson.runs[name].report);
    const query = new URLSearchParams(
      [...new Set(["epoch", ...names])].map((metric) => ["name", metric]),
    );
    progress.readings[run.name] = await session.command("GET", `/measures?${query}`);
    if (epochs) curves[run.name] = state.history;
    onResult();
  }

  /** @param {string} name */
  async function startRun(name) {
    const { spec, epochs, open } = lesson.runs[name];
    const step = progress.step;
    activeRun = null;
    dispatch(
      "pins",
      lesson.steps[step].runs.flatMap((other) =>
        other !== name && curves[other] ? [curves[other]] : [],
      ),
    );
    if (open) store.update({ drawer: open });
    // The hidden-space tab animates during training, so scroll to it instead of the curves.
    scrollToPanel(
      open === "hidden" || (open && !epochs) ? ".drawer, .explorers" : ".panel:has(.curves)",
    );
    await Promise.all([pauseAndLoadSpec(spec), epochs && playUntilEpoch(epochs)]);
    activeRun = { name, step };
    await recordResultIfFinished();
  }

  function mountButtons() {
    for (const button of findElements("[data-run]", panel)) {
      if (button.querySelector(".icon")) continue;
      button.replaceChildren(createIcon("play"), h("span", {}, ...button.childNodes));
      button.addEventListener("click", () => startRun(button.dataset.run ?? ""));
    }
  }

  mountButtons();
  panel.addEventListener("explanation-added", mountButtons);
  store.watch(["playing", "status"], recordResultIfFinished);
}

/** Deep equality, ignoring key order. @type {(left: any, right: any) => boolean} */
const isDeepEqual = (left, right) =>
  left && right && typeof left === "object"
    ? Object.keys({ ...left, ...right }).every((name) => isDeepEqual(left[name], right[name]))
    : left === right;
