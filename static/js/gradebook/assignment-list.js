/** The list of a class's assignments, and the dialogs that create, edit and withdraw them. */

import { mountAssignmentDialogs } from "../class/assignment-dialogs.js";
import { getWorkUrl } from "../class/assignment-links.js";
import { getItemTitle, onDialogOpen, onSubmit } from "../class/common.js";
import { describeTerms, joinParts } from "../class/grade-text.js";
import { classroomStore } from "../class/wall-stream.js";
import { requestJson } from "../core/api.js";
import { findElement, h } from "../core/dom.js";
import { t } from "../core/text.js";
import { classPath, code, gradebookStore, isTeacher, loadGradebook, page } from "./state.js";
import { fillTerms, getFields, readTerms, showKindFields } from "./terms-form.js";

/** @import { Assignment } from "../class/common.js" */

const DEFAULT_POINTS = 10;

const listSections = () => classroomStore.state.classroom.sections ?? [];

/** @param {Assignment} assignment @param {object} changes */
async function updateAssignment({ number }, changes) {
  await requestJson("PATCH", `${classPath}/handouts/${number}`, changes);
  await loadGradebook();
}

function mountCreationDialogs() {
  mountAssignmentDialogs({ readTerms, onSent: loadGradebook });
  for (const id of ["send", "new-challenge"]) {
    const dialog = findElement(`#${id}`, document, HTMLDialogElement);
    const form = findElement("form", dialog);
    const { what } = getFields(form);
    const showFields = () =>
      showKindFields(form, what ? what.value.split("/")[0] || "setup" : "challenge");
    what?.addEventListener("change", showFields);
    // A dialog that was closed without sending keeps what was typed.
    let isBlank = true;
    form.addEventListener("reset", () => {
      isBlank = true;
    });
    onDialogOpen(dialog, () => {
      const { section } = gradebookStore.state;
      const terms = { points: DEFAULT_POINTS, sections: section ? [section] : null };
      if (isBlank) fillTerms(form, terms, listSections());
      isBlank = false;
      showFields();
    });
  }
}

/** Return a function that opens the dialog. @param {Record<string, string>} titles */
function mountEditDialog(titles) {
  const dialog = findElement("#edit-assignment", document, HTMLDialogElement);
  const form = findElement("form", dialog);
  /** @type {Assignment} */
  let edited;
  onSubmit(form, async ({ caption }) => {
    await updateAssignment(edited, { title: caption.value.trim() || null, ...readTerms(form) });
    dialog.close();
  });
  return (/** @type {Assignment} */ assignment) => {
    edited = assignment;
    const { caption } = getFields(form);
    caption.value = assignment.title;
    caption.placeholder = getItemTitle(assignment, titles);
    fillTerms(form, assignment, listSections());
    showKindFields(form, assignment.kind);
    dialog.showModal();
  };
}

/** @param {Record<string, string>} titles */
export function mountAssignmentList(titles) {
  mountCreationDialogs();
  const openEditor = mountEditDialog(titles);

  /** @param {Assignment} assignment */
  function renderRow(assignment) {
    const { kind, number, sections, withdrawn } = assignment;
    const grades = gradebookStore.state.students.flatMap(({ marks }) => marks[number] ?? []);
    const count = grades.filter((grade) => grade.attempts).length;
    const progress = withdrawn
      ? t("gradebook.list.withdrawn")
      : kind !== "setup" && t("gradebook.list.handed_in", { count, size: grades.length });
    const toggleWithdrawn = () => updateAssignment(assignment, { withdrawn: !withdrawn });
    const buttons = [
      h(
        "button",
        { type: "button", onclick: () => openEditor(assignment) },
        t("gradebook.list.edit"),
      ),
      h(
        "button",
        {
          type: "button",
          onclick: toggleWithdrawn,
          "data-help": t("gradebook.list.withdraw_help"),
        },
        t(withdrawn ? "gradebook.list.restore" : "gradebook.list.withdraw"),
      ),
    ];
    return h(
      "li",
      { class: withdrawn && "withdrawn" },
      h(
        "div",
        {},
        h("b", {}, getItemTitle(assignment, titles)),
        h("small", {}, joinParts([t(`class.kinds.${kind}`), sections?.join(", "), progress])),
        h("small", {}, describeTerms(assignment)),
      ),
      kind === "report" &&
        h("a", { class: "button", href: getWorkUrl(assignment, code) }, t("gradebook.list.mark")),
      ...(isTeacher ? buttons : []),
    );
  }

  gradebookStore.watch(["assignments"], () => {
    const rows = classroomStore.state.classroom.handouts.map(renderRow);
    findElement(".assignment-list", page).replaceChildren(...rows.reverse());
  });
}
