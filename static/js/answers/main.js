/** The Answers page. Its query has `class`, and optionally `item`, `section`, `student`, `handout`. */

import "../core/page.js";
import { fetchCourseTitles } from "../class/common.js";
import { requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { showClassAnswers, showClassMistakes } from "./class-view.js";
import { showStudentAnswers, showStudentWorksheets } from "./student-view.js";

const query = new URLSearchParams(location.search);
const classPath = `api/classes/${encodeURIComponent(query.get("class") ?? "")}`;
const container = findElement(".answers-page .results");

/**
 * Fill the select for the query parameter `name`, and return its value.
 * @param {string} name @param {string[][]} options Pairs of value and label.
 * @param {string} resetName A parameter that a change makes obsolete.
 */
function mountSelect(name, options, resetName = "") {
  const select = findElement(`.answers-page [name=${name}]`, document, HTMLSelectElement);
  select.append(
    ...options.map(([value, label]) =>
      h("option", { value, selected: value === query.get(name) }, label),
    ),
  );
  select.hidden = options.length < 2;
  select.addEventListener("change", () => {
    query.set(name, select.value);
    query.delete(resetName);
    location.search = String(query);
  });
  return select.value;
}

async function showPage() {
  const [classroom, titles] = await Promise.all([
    requestJson("GET", classPath),
    fetchCourseTitles(),
  ]);
  findElement(".answers-page header a").setAttribute("href", `class#code=${classroom.code}`);
  // The most recently assigned item comes first, and so is the default.
  const assigned = classroom.handouts
    .map((/** @type {any} */ { kind, name }) => `${kind}/${name}`)
    .filter((/** @type {string} */ key) => key in titles)
    .reverse();
  const items = [...new Set([...assigned, ...Object.keys(titles)])];
  const [kind, name] = mountSelect(
    "item",
    items.map((key) => [key, titles[key]]),
    "handout",
  ).split("/");
  const section = mountSelect(
    "section",
    [
      ["", t("roster.all_sections")],
      ...classroom.sections.map((/** @type {string} */ item) => [item, item]),
    ],
    "student",
  );
  const studentId = mountSelect("student", [
    ["", t("answers.page.whole_class")],
    ...classroom.students
      .filter((/** @type {any} */ student) => !section || student.section === section)
      .map((/** @type {any} */ { id, label }) => [id, label]),
  ]);

  const handout = query.get("handout");
  const filters = new URLSearchParams({ ...(section && { section }), ...(handout && { handout }) });
  const itemPath = `${kind}s/${encodeURIComponent(name)}`;
  const url = `${classPath}/${itemPath}`;
  if (kind === "exercise")
    return studentId
      ? showStudentWorksheets(container, `${url}/sheets/${studentId}`)
      : showClassMistakes(container, `${url}/mistakes?${filters}`);
  if (studentId)
    return showStudentAnswers(
      container,
      `${url}/answers/${studentId}?${filters}`,
      classroom,
      studentId,
    );
  Object.assign(findElement(".answers-page .project"), {
    href: `${itemPath}?class=${classroom.code}&${filters}`,
    hidden: false,
  });
  return showClassAnswers(container, `${url}/answers?${filters}`);
}

document.title = `${t("answers.page.title")} · ${t("page.title")}`;
await showPage().catch((error) => {
  if (!error.status) throw error;
  setText(container, error.message);
});
