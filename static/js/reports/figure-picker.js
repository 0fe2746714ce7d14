/** The dialog that turns a kept run or an experiment into a figure. */

import { describeSpec, onDialogOpen } from "../class/common.js";
import { ApiError, requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { loadExperimentTitle } from "../runs/experiment-list.js";
import { formatTimestamp } from "../runs/state.js";
import { createRunThumbnail } from "../runs/thumbnail.js";
import { assignmentPath } from "./address.js";

/** @param {(figureId: string) => void} onPick */
export function mountFigurePicker(onPick) {
  const dialog = findElement("#figure-picker", document, HTMLDialogElement);
  const [list, notice] = [findElement("ul", dialog), findElement(".notice", dialog)];

  /** @param {{run: string} | {experiment: string}} source @param {Node[]} children */
  function createChoice(source, ...children) {
    const onclick = async () => {
      list.inert = true;
      try {
        const { id } = await requestJson("POST", `${assignmentPath}/figures`, source);
        dialog.close();
        onPick(id);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        setText(notice, error.message);
      } finally {
        list.inert = false;
      }
    };
    return h("li", {}, h("button", { type: "button", onclick }, ...children));
  }

  /** @param {import("../runs/state.js").KeptRun} run */
  function createRunChoice({ id, name, settings, epoch, kept_at }) {
    const details = `${t("runs.epochs", { count: epoch })} · ${formatTimestamp(kept_at)}`;
    const label = h("span", {}, h("b", {}, name), describeSpec(settings), h("small", {}, details));
    return createChoice({ run: id }, createRunThumbnail(id), label);
  }

  /** @param {import("../runs/state.js").PastExperiment} experiment */
  function createExperimentChoice({ id, created_at }) {
    const title = h("b", {}, t("runs.experiments.untitled"));
    loadExperimentTitle(id, title);
    const label = h("span", {}, title, h("small", {}, formatTimestamp(created_at)));
    return createChoice({ experiment: id }, label);
  }

  onDialogOpen(dialog, async () => {
    setText(notice, "");
    list.replaceChildren();
    await requestJson("POST", "api/runs/sync");
    const { runs, experiments } = await requestJson("GET", "api/runs?specs=false");
    const finished = experiments.filter((/** @type {any} */ { state }) => state === "done");
    list.replaceChildren(...runs.map(createRunChoice), ...finished.map(createExperimentChoice));
    if (!list.childElementCount) setText(notice, t("runs.empty"));
  });
}
