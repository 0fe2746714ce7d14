/** Fills in a grade sheet from another system, and lists the rows that were left as they were. */

import { getItemTitle, onDialogOpen, onSubmit } from "../class/common.js";
import { joinParts } from "../class/grade-text.js";
import { requestJson } from "../core/api.js";
import { findElement, h } from "../core/dom.js";
import { downloadUrl } from "../core/download.js";
import { t } from "../core/text.js";
import { classPath, gradebookStore } from "./state.js";
import { getFields } from "./terms-form.js";

const LISTED_GROUPS = ["unmatched", "unmarked", "absent"];

/** @param {string} group @param {any[]} rows */
function renderGroup(group, rows) {
  const items = rows.map((row) =>
    h("li", {}, row.line ? t("gradebook.sheet.row", row) : joinParts([row.name, row.number])),
  );
  return h(
    "details",
    { open: group === "unmatched" },
    h("summary", {}, t(`gradebook.sheet.${group}`, { count: rows.length })),
    h("ul", { tabindex: 0 }, ...items),
  );
}

/** @param {Record<string, string>} titles */
export function mountSheetDialog(titles) {
  const dialog = findElement("#grade-sheet", document, HTMLDialogElement);
  const form = findElement("form", dialog, HTMLFormElement);
  const [result, { file, assignment, column }] = [
    findElement(".sheet-result", form),
    getFields(form),
  ];
  const newColumnOption = findElement("option", column);

  onDialogOpen(dialog, () => {
    const { assignments, students } = gradebookStore.state;
    const graded = assignments.filter(({ points }) => points);
    const latestMarked = graded.findLast(({ number }) =>
      students.some(({ marks }) => marks[number]?.status === "marked"),
    );
    assignment.replaceChildren(
      ...graded
        .reverse()
        .map((item) => h("option", { value: item.number }, getItemTitle(item, titles))),
      h("option", { value: "" }, t("gradebook.total")),
    );
    if (latestMarked) assignment.value = String(latestMarked.number);
    result.replaceChildren();
  });
  form.addEventListener("input", () => result.replaceChildren());

  const requestSheet = () =>
    requestJson("POST", `${classPath}/gradebook/sheet`, new FormData(form));

  // A first request reads the headings. If it fails, submitting the form shows the reason.
  async function loadHeadings() {
    column.replaceChildren(newColumnOption);
    if (!file.value) return;
    const { headings } = await requestSheet();
    column.replaceChildren(
      newColumnOption,
      ...headings.map((/** @type {string} */ value) => h("option", { value }, value)),
    );
  }
  for (const input of [file, getFields(form).number])
    input.addEventListener("change", () => loadHeadings().catch(() => form.requestSubmit()));

  onSubmit(form, async () => {
    const sheet = await requestSheet();
    downloadUrl(`data:application/octet-stream;base64,${sheet.file}`, sheet.file_name);
    result.replaceChildren(
      h("p", {}, t("gradebook.sheet.filled", sheet)),
      ...LISTED_GROUPS.filter((group) => sheet[group].length).map((group) =>
        renderGroup(group, sheet[group]),
      ),
    );
  });
}
