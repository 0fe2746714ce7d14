/** The roster dialog: importing, searching, editing and merging students, and printing slips. */

import { ApiError, requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { formatCode, onDialogOpen } from "./common.js";
import { fetchStudentAddress } from "./invitation.js";
import { classroomStore, getClassroomPath } from "./wall-stream.js";

/** @import { StudentEntry } from "./wall-stream.js" */

const FIELDS = /** @type {const} */ (["name", "number", "section"]);

/** @param {StudentEntry} student */
const describeStudent = (student) => FIELDS.flatMap((field) => student[field] || []).join(" · ");

/** @param {StudentEntry[]} students @param {string} address */
function printSlips(students, address) {
  const { name, code } = classroomStore.state.classroom;
  /** @param {string} label @param {string} value */
  const renderCode = (label, value) =>
    h("p", {}, h("small", {}, t(label)), h("span", { class: "class-code" }, formatCode(value)));
  const slips = students.map((student) =>
    h(
      "section",
      {},
      h("b", {}, describeStudent(student)),
      h("small", {}, name),
      h(
        "div",
        {},
        renderCode("class.code", code),
        renderCode("class.return_code", student.return_code ?? ""),
      ),
      h("small", {}, t("roster.slip", { address: `${address}class` })),
    ),
  );
  document.querySelector("#slips")?.remove();
  const sheet = document.body.appendChild(h("div", { id: "slips" }, ...slips));
  addEventListener("afterprint", () => sheet.remove(), { once: true });
  print();
}

/** @param {HTMLDialogElement} dialog */
export function mountRoster(dialog) {
  const notice = findElement(".notice", dialog);
  const searchInput = findElement("[type=search]", dialog, HTMLInputElement);
  const fileInput = findElement("[type=file]", dialog, HTMLInputElement);
  const mergeButton = findElement(".merge", dialog, HTMLButtonElement);
  const printButton = findElement(".print", dialog, HTMLButtonElement);
  /** @type {StudentEntry[]} */
  let students = [];
  /** @type {Set<string>} */
  const selectedIds = new Set();

  const listVisible = () => {
    const query = searchInput.value.trim().toLowerCase();
    return students.filter((student) => describeStudent(student).toLowerCase().includes(query));
  };

  /** Run `action` and show the message that it returns, or its error. */
  async function runAction(/** @type {() => Promise<string>} */ action) {
    try {
      setText(notice, await action());
      notice.classList.remove("error");
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setText(notice, error.reason);
      notice.classList.add("error");
    }
  }

  /** @param {StudentEntry} student @param {(typeof FIELDS)[number]} field */
  function renderFieldCell(student, field) {
    const input = h("input", { value: student[field], "aria-label": t(`class.results.${field}`) });
    input.addEventListener("change", async () => {
      await runAction(async () => {
        const path = getClassroomPath(`/students/${student.id}`);
        Object.assign(student, await requestJson("PATCH", path, { [field]: input.value }));
        return "";
      });
      input.value = student[field] ?? "";
    });
    return h("td", {}, input);
  }

  /** @param {StudentEntry} student */
  function renderRow(student) {
    const checkbox = h("input", {
      type: "checkbox",
      checked: selectedIds.has(student.id),
      "aria-label": t("roster.select", student),
      onchange: () => {
        if (!selectedIds.delete(student.id)) selectedIds.add(student.id);
        mergeButton.disabled = selectedIds.size !== 2;
      },
    });
    const cells = FIELDS.map((field) => renderFieldCell(student, field));
    return h("tr", {}, h("td", {}, checkbox), ...cells);
  }

  function render() {
    const rows = listVisible().map(renderRow);
    findElement("tbody", dialog).replaceChildren(...rows);
    findElement(".no-students", dialog).hidden = rows.length > 0;
    printButton.disabled = !rows.length;
    mergeButton.disabled = selectedIds.size !== 2;
  }

  async function reloadStudents() {
    ({ students } = await requestJson("GET", getClassroomPath()));
    selectedIds.clear();
    render();
  }

  onDialogOpen(dialog, () => {
    setText(notice, "");
    return reloadStudents();
  });
  searchInput.addEventListener("input", render);
  findElement(".import", dialog).addEventListener("click", () => fileInput.click());
  fileInput.addEventListener("change", () =>
    runAction(async () => {
      const body = new FormData();
      body.set("file", fileInput.files?.[0] ?? "");
      fileInput.value = "";
      const result = await requestJson("POST", getClassroomPath("/roster"), body);
      await reloadStudents();
      return t("roster.imported", { count: result.students.length, added: result.added });
    }),
  );
  mergeButton.addEventListener("click", () =>
    runAction(async () => {
      // Keep the record that has a section, or else the longer number: it is the registrar's.
      const getRank = (/** @type {StudentEntry} */ { section, number }) =>
        (section ? 100 : 0) + (number?.length ?? 0);
      const [kept, duplicate] = students
        .filter(({ id }) => selectedIds.has(id))
        .sort((left, right) => getRank(right) - getRank(left));
      const names = { kept: describeStudent(kept), duplicate: describeStudent(duplicate) };
      if (confirm(t("roster.merge_confirm", names))) {
        const path = getClassroomPath(`/students/${kept.id}/merge`);
        await requestJson("POST", path, { duplicate: duplicate.id });
        await reloadStudents();
      }
      return "";
    }),
  );
  printButton.addEventListener("click", async () =>
    printSlips(listVisible(), await fetchStudentAddress()),
  );
}
