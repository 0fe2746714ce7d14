/** Renders the preview of a parsed table: first rows, classes and notes. */

import { findElement, findElements, h } from "../core/dom.js";
import { formatCount, t } from "../core/text.js";
import { createSwatch } from "../drawing/points.js";

/**
 * @typedef {object} PreviewColumn
 * @property {string} name
 * @property {string} kind
 * @property {number} missing
 * @property {string[] | null} categories
 * @property {(number | string | null)[]} first
 */

/**
 * @typedef {object} TablePreview
 * @property {number} rows
 * @property {string} task
 * @property {string[]} targets
 * @property {string[][]} candidates
 * @property {string} split
 * @property {number} lags
 * @property {boolean} transposed
 * @property {string[]} inputs
 * @property {string[] | null} classes
 * @property {number[] | null} class_counts
 * @property {PreviewColumn[]} columns
 * @property {{message: string}[]} notes
 * @property {string | null} sheet
 * @property {string[]} sheets
 * @property {{code: string, message: string, field: string | null} | null} problem
 */

const MAX_CLASSES = 12;

/** @param {TablePreview} preview */
export const isTargetAmbiguous = ({ problem }) =>
  Boolean(problem?.code.endsWith("ambiguous_target"));

/** @param {HTMLSelectElement} select @param {string[]} names @param {string | null} selected */
function setOptions(select, names, selected) {
  select.replaceChildren(...names.map((name) => h("option", { value: name }, name)));
  select.value = selected ?? "";
}

/**
 * Create the select that makes a column a quantity, a category or an additional target.
 * @param {PreviewColumn} column @param {boolean} isTarget
 */
function createTypeSelect({ name, kind, categories }, isTarget) {
  const value = isTarget ? "target" : ({ number: "numeric", category: "categorical" }[kind] ?? "");
  const options = [
    ...(value ? [] : [["", t(`tables.kinds.${kind}`)]]),
    ["numeric", t("tables.kinds.number")],
    [
      "categorical",
      t(categories ? "tables.kinds.category" : "tables.upload.as_category", {
        count: categories?.length,
      }),
    ],
    ["target", t(isTarget ? "tables.choices.target.label" : "tables.upload.also_target")],
  ];
  return h(
    "select",
    { name: "type", "data-column": name, "aria-label": t("tables.upload.role", { column: name }) },
    ...options.map(([key, label]) => h("option", { value: key, selected: key === value }, label)),
  );
}

/** @param {PreviewColumn} column @param {string} role @param {boolean} isOnlyTarget */
function createColumnHeader(column, role, isOnlyTarget) {
  const { name, kind, missing } = column;
  const checkbox =
    role !== "target" &&
    h("input", {
      type: "checkbox",
      name: "inputs",
      value: name,
      "data-column": name,
      checked: role === "input",
    });
  return h(
    "th",
    { scope: "col", class: role },
    h("label", {}, checkbox, h("span", {}, name)),
    h(
      "small",
      {},
      isOnlyTarget
        ? h("b", {}, t("tables.choices.target.label"))
        : createTypeSelect(column, role === "target"),
      missing > 0 &&
        kind !== "empty" &&
        h("span", {}, t("tables.upload.missing", { count: missing })),
    ),
  );
}

/**
 * Call `render`, then focus the new control that replaces the focused one.
 * @param {HTMLElement} root @param {() => void} render
 */
function preserveFocus(root, render) {
  const getKey = (/** @type {Element | null} */ control) =>
    `${control?.tagName} ${control?.getAttribute("data-column")}`;
  const focusedKey = getKey(document.activeElement);
  render();
  findElements("[data-column]", root)
    .find((control) => getKey(control) === focusedKey)
    ?.focus();
}

/** @param {HTMLElement} table @param {TablePreview} preview @param {string[]} targets */
function renderSampleRows(table, { columns, inputs }, targets) {
  const inputNames = new Set(inputs);
  const roles = columns.map(({ name }) =>
    targets.includes(name) ? "target" : inputNames.has(name) ? "input" : "unused",
  );
  const isSingleTarget = targets.length === 1;
  table.classList.toggle("single-target", isSingleTarget);
  const createCell = (
    /** @type {number | string | null} */ value,
    /** @type {number} */ columnIndex,
  ) =>
    h(
      "td",
      { class: roles[columnIndex] },
      value === null ? h("i", {}, t("tables.upload.gap")) : `${value}`,
    );
  table.replaceChildren(
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        ...columns.map((column, columnIndex) =>
          createColumnHeader(
            column,
            roles[columnIndex],
            isSingleTarget && roles[columnIndex] === "target",
          ),
        ),
      ),
    ),
    h(
      "tbody",
      {},
      ...columns[0].first.map((_, row) =>
        h(
          "tr",
          {},
          ...columns.map(({ first }, columnIndex) => createCell(first[row], columnIndex)),
        ),
      ),
    ),
  );
}

/** @param {HTMLFormElement} form @param {TablePreview} preview */
function renderTargetQuestion(form, preview) {
  const { columns, targets, candidates } = preview;
  const select = findElement("[name=target]", form, HTMLSelectElement);
  const isUndecided = isTargetAmbiguous(preview);
  const selectedLabel = isUndecided ? t("tables.upload.choose_target") : targets.join(" + ");
  const isSingleColumn = !isUndecided && targets.length === 1;
  setOptions(
    select,
    columns.map(({ name }) => name),
    targets[0],
  );
  if (!isSingleColumn) {
    select.prepend(h("option", { value: "", disabled: true }, selectedLabel));
    select.value = "";
  }
  const chips = candidates.map((names) => {
    const label = names.join(" + ");
    const attributes = {
      type: "button",
      class: "chip",
      value: JSON.stringify(names),
      "data-column": label,
      "aria-pressed": String(label === selectedLabel),
    };
    return h("button", attributes, label);
  });
  findElement(".candidates", form).replaceChildren(
    ...(chips.length > 1 ? [t("tables.upload.candidates"), ...chips] : []),
  );
}

/** @param {TablePreview} preview */
function createClassEntries({ classes, class_counts }) {
  const entries = (classes ?? [])
    .slice(0, MAX_CLASSES)
    .map((name, label) =>
      h(
        "span",
        {},
        createSwatch(label),
        name,
        h("small", {}, formatCount(class_counts?.[label] ?? 0)),
      ),
    );
  return entries.length < (classes?.length ?? 0) ? [...entries, "…"] : entries;
}

/** @param {HTMLFormElement} form @param {TablePreview | null} preview Null if parsing failed. */
export function renderPreview(form, preview) {
  const findSelect = (/** @type {string} */ name) =>
    findElement(`[name=${name}]`, form, HTMLSelectElement);
  const setFieldVisible = (/** @type {string} */ name, /** @type {unknown} */ isVisible) => {
    /** @type {HTMLElement} */ (findSelect(name).parentElement).hidden = !isVisible;
  };
  findElement(".result-content", form).hidden = !preview;
  for (const name of ["target", "task", "split"]) setFieldVisible(name, preview);
  setFieldVisible("lags", preview && (preview.split === "ordered" || preview.lags));
  // Keep the sheet selector visible after a parse error, so that another sheet can be selected.
  setFieldVisible("sheet", preview ? preview.sheets[1] : findSelect("sheet").length > 1);
  setFieldVisible("encoding", !preview?.sheet);
  findElement(".summary", form).textContent = "";
  if (!preview) return;
  const { columns, rows, inputs, targets, task, classes, problem } = preview;
  setOptions(findSelect("sheet"), preview.sheets, preview.sheet);
  findSelect("task").value = task;
  findSelect("split").value = preview.split;
  findSelect("transpose").value = String(preview.transposed);
  findSelect("lags").value = String(preview.lags);
  preserveFocus(form, () => {
    renderTargetQuestion(form, preview);
    renderSampleRows(
      findElement("table", form),
      preview,
      isTargetAmbiguous(preview) ? [] : targets,
    );
  });
  const { scrollWidth, clientWidth } = findElement(".sample", form);
  findElement(".wider", form).textContent =
    scrollWidth > clientWidth ? t("tables.upload.wider", { count: columns.length }) : "";
  findElement(".classes", form).replaceChildren(...createClassEntries(preview));
  findElement(".notes", form).replaceChildren(
    ...preview.notes.map(({ message }) => h("li", {}, message)),
  );
  const values = {
    rows,
    inputs: inputs.length,
    target: targets.join(", "),
    classes: classes?.length,
  };
  if (!problem) findElement(".summary", form).textContent = t(`tables.summary.${task}`, values);
}
