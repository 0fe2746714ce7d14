/** Gradebook page entry point. */

import "../core/page.js";
import { fetchCourseTitles } from "../class/common.js";
import { timeZone } from "../class/grade-text.js";
import { classroomStore } from "../class/wall-stream.js";
import { findElement, findElements, h, setText } from "../core/dom.js";
import { language } from "../core/text.js";
import { mountAssignmentList } from "./assignment-list.js";
import { mountGradeTable } from "./grade-table.js";
import { mountMarkDialog } from "./mark-dialog.js";
import { mountSheetDialog } from "./sheet-dialog.js";
import { classPath, gradebookStore, loadGradebook, page } from "./state.js";

/** @param {string} name */
function showTab(name) {
  for (const button of findElements("[data-shows]", page))
    button.setAttribute("aria-pressed", String(button.dataset.shows === name));
  for (const panel of findElements("[data-tab-name]", page))
    panel.hidden = panel.dataset.tabName !== name;
}

const [titles] = await Promise.all([fetchCourseTitles(), loadGradebook()]);
const { name, sections = [] } = classroomStore.state.classroom;
setText(findElement("h2", page), name);

const sectionSelect = findElement("[name=section]", page);
sectionSelect.hidden = !sections.length;
sectionSelect.append(...sections.map((value) => h("option", { value }, value)));
for (const control of findElements(".grade-filters [name]", page))
  control.addEventListener("input", () => {
    const { name, value } = /** @type {HTMLInputElement} */ (control);
    gradebookStore.update({ [name]: value });
  });
gradebookStore.watch(["section"], () => {
  const { section } = gradebookStore.state;
  const query = new URLSearchParams({
    lang: language,
    time_zone: timeZone,
    ...(section && { section }),
  });
  for (const link of findElements("[data-format]", page))
    link.setAttribute("href", `${classPath}/gradebook.${link.dataset.format}?${query}`);
});
for (const button of findElements("[data-shows]", page))
  button.addEventListener("click", () => showTab(button.dataset.shows ?? ""));

mountGradeTable(titles, mountMarkDialog(titles));
mountAssignmentList(titles);
mountSheetDialog(titles);
showTab(gradebookStore.state.assignments.length ? "marks" : "assignments");
// Marks can be given on another page, such as a report's.
document.addEventListener("visibilitychange", () => document.hidden || loadGradebook());
