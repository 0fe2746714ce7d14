/** The table import dialog: file selection, preview and import options. */

import { showToast } from "../controls/toast.js";
import { ApiError, requestJson } from "../core/api.js";
import { findElement } from "../core/dom.js";
import { session } from "../core/session.js";
import { state } from "../core/store.js";
import { t } from "../core/text.js";
import { changeData } from "../playground/change-data.js";
import { isTargetAmbiguous, renderPreview } from "./table-preview.js";

/** @import { TablePreview } from "./table-preview.js" */

const MAX_MEGABYTES = 64;
const PARSER_OPTIONS = ["sheet", "header", "decimal", "encoding", "transpose"];

const dialog = findElement("#own-table", document, HTMLDialogElement);
const source = findElement(".source", dialog);
const form = findElement("form", dialog, HTMLFormElement);
const submitButton = findElement("footer button", form, HTMLButtonElement);
const findSelect = (/** @type {string} */ name) =>
  findElement(`[name=${name}]`, form, HTMLSelectElement);

/** @type {Blob} */
let file = new Blob();
/**
 * Options set by the user; the server infers the others.
 * @type {Record<string, string | string[]>}
 */
let importOptions = {};
/** @type {TablePreview | null} */
let preview = null;
let latestRequestId = 0;

/** @param {string} path */
function uploadTable(path) {
  // Check the size here: if the server aborts an upload, the browser reports only a network error.
  if (file.size > MAX_MEGABYTES * 1e6)
    throw new ApiError(413, {
      message: t("errors.server.too_large", { megabytes: MAX_MEGABYTES }),
    });
  const body = new FormData();
  body.append("file", file, file instanceof File ? file.name : t("tables.upload.pasted"));
  for (const [name, optionValue] of Object.entries(importOptions)) {
    // An empty string means "no inputs"; omitting the field would mean "default inputs".
    for (const value of optionValue.length ? [optionValue].flat() : [""]) body.append(name, value);
  }
  return requestJson("POST", path, body);
}

/** @param {unknown} error */
function showError(error) {
  if (!(error instanceof ApiError)) throw error;
  findElement(".notice", form).textContent = error.reason;
}

/** @param {string | null} statusKey Catalogue key of the status text, or null when idle. */
function setBusy(statusKey) {
  form.ariaBusy = String(Boolean(statusKey));
  submitButton.disabled = Boolean(statusKey || !preview || preview.problem);
  if (statusKey) findElement(".summary", form).textContent = t(statusKey);
}

async function refreshPreview() {
  const requestId = ++latestRequestId;
  setBusy("tables.upload.reading");
  /** @type {TablePreview | null} */
  let result = null;
  let previewError;
  try {
    result = await uploadTable("api/datasets/preview");
    if (result?.problem) previewError = new ApiError(422, result.problem);
  } catch (error) {
    previewError = error;
  }
  if (requestId !== latestRequestId) return;
  preview = result;
  findElement(".notice", form).textContent = "";
  renderPreview(form, preview);
  if (previewError) showError(previewError);
  setBusy(null);
}

/** Open the dialog and preview `table`, a file or pasted text. @param {File | string} table */
export function openTableDialog(table) {
  const isText = typeof table === "string";
  file = isText ? new Blob([table]) : table;
  [importOptions, preview] = [{}, null];
  form.reset();
  findSelect("sheet").replaceChildren();
  findElement(".file b", form).textContent = isText ? t("tables.upload.pasted") : table.name;
  findElement(".notice", form).textContent = "";
  renderPreview(form, null);
  [source.hidden, form.hidden] = [true, false];
  if (!dialog.open) dialog.showModal();
  findElement(".another", form).focus();
  return refreshPreview();
}

const getCheckedInputs = () => new FormData(form).getAll("inputs").map(String);

/** @param {string[]} targets */
function setTargets(targets) {
  importOptions.target = targets;
  delete importOptions.task;
  if (importOptions.inputs)
    importOptions.inputs = getCheckedInputs().filter((column) => !targets.includes(column));
}

/** @param {string} column @param {string} type "numeric", "categorical" or "target". */
function setColumnType(column, type) {
  const listOtherColumns = (/** @type {string | string[]} */ names = []) =>
    [names].flat().filter((name) => name !== column);
  const otherTargets = listOtherColumns(preview?.targets);
  if (type === "target") return setTargets([...otherTargets, column]);
  if (preview?.targets.includes(column)) setTargets(otherTargets);
  else keepTargets();
  for (const option of ["numeric", "categorical"])
    importOptions[option] = [
      ...listOtherColumns(importOptions[option]),
      ...(option === type ? [column] : []),
    ];
  if (importOptions.inputs) importOptions.inputs = [...new Set([...getCheckedInputs(), column])];
}

/** Stop the server from inferring another target after a column changes. */
function keepTargets() {
  if (preview && !isTargetAmbiguous(preview)) importOptions.target = preview.targets;
}

form.addEventListener("change", ({ target }) => {
  const { name, value, dataset } = /** @type {HTMLSelectElement} */ (target);
  if (PARSER_OPTIONS.includes(name) && name !== "decimal") {
    // These options can change the columns, so discard the column-specific options.
    importOptions = Object.fromEntries(
      Object.entries(importOptions).filter(([key]) => PARSER_OPTIONS.includes(key)),
    );
  }
  if (name === "target") setTargets([value]);
  else if (name === "type") setColumnType(dataset.column ?? "", value);
  else if (name === "inputs") {
    importOptions.inputs = getCheckedInputs();
    keepTargets();
  } else if (value) importOptions[name] = value;
  else delete importOptions[name];
  refreshPreview();
});

findElement(".candidates", form).addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  setTargets(JSON.parse(target.value));
  refreshPreview();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  setBusy("tables.upload.storing");
  try {
    const { spec, task } = await uploadTable("api/datasets");
    // An assignment or a lesson that locks settings keeps its own network.
    await (state.locked.length ? changeData(() => spec.data, task) : session.loadSpec(spec));
    dialog.close();
    // On narrow screens the output panel is off screen.
    findElement(".output").scrollIntoView({ block: "nearest" });
    showToast(t("tables.upload.ready"));
  } catch (error) {
    showError(error);
  } finally {
    renderPreview(form, preview);
    setBusy(null);
  }
});

const fileInput = findElement("[type=file]", source, HTMLInputElement);
fileInput.addEventListener("change", () => {
  if (fileInput.files?.[0]) openTableDialog(fileInput.files[0]);
  fileInput.value = "";
});
findElement(".choose", source).addEventListener("click", () => fileInput.click());

const textInput = findElement("textarea", source, HTMLTextAreaElement);
const parseTextButton = findElement(".read-typed", source);
textInput.addEventListener("input", () => {
  parseTextButton.hidden = !textInput.value.trim();
});
parseTextButton.addEventListener("click", () => openTableDialog(textInput.value));

findElement(".another", form).addEventListener("click", () => {
  [source.hidden, form.hidden] = [false, true];
  findElement(".choose", source).focus();
});

/** No-op: setup runs at import time, because a drop can precede the dialog's mounting. */
export default function mount() {}
