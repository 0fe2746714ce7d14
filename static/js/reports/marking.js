/** The marker's form: points, a comment, and navigation through the handed-in reports. */

import { onSubmit } from "../class/common.js";
import { requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { loadItem, removeItem, saveItem } from "../core/storage.js";
import { t } from "../core/text.js";
import { assignmentPath, getMarkPath, getPageUrl, query } from "./address.js";
import { isLate, showNotice } from "./article.js";
import { showReport } from "./reader.js";

/** @typedef {import("./address.js").Author & {grade: {status: string}}} QueueEntry */

const sectionFilter = /** @type {Record<string, string>} */ (
  query.has("section") ? { section: query.get("section") } : {}
);

/** @returns {Promise<QueueEntry[]>} */
async function fetchQueue() {
  const path = `${assignmentPath}/reports?${new URLSearchParams(sectionFilter)}`;
  return (await requestJson("GET", path)).students;
}

/** @param {QueueEntry} entry */
const isUnmarked = ({ grade }) => grade.status !== "marked";

/** @param {string} student */
const getStudentUrl = (student) => getPageUrl({ ...sectionFilter, student });

/** @param {HTMLElement} form @param {QueueEntry[]} queue @param {string} studentId */
function mountNavigation(form, queue, studentId) {
  const select = findElement("select", form, HTMLSelectElement);
  for (const entry of queue) {
    const label = [entry.number, entry.name, !isUnmarked(entry) && "✓"].filter(Boolean).join(" ");
    select.append(h("option", { value: entry.id, selected: entry.id === studentId }, label));
  }
  select.onchange = () => location.assign(getStudentUrl(select.value));
  const index = queue.findIndex(({ id }) => id === studentId);
  for (const [name, entry] of Object.entries({
    previous: queue[index - 1],
    next: queue[index + 1],
  })) {
    const button = findElement(`#${name}-report`, form, HTMLButtonElement);
    button.disabled = !entry;
    button.onclick = () => location.assign(getStudentUrl(entry.id));
  }
  const [total, unmarked] = [queue.length, queue.filter(isUnmarked).length];
  const progress = t("reports.marking.progress", { marked: total - unmarked, total });
  setText(findElement("[role=status]", form), progress);
}

export async function mountMarking() {
  const form = findElement(".report-marking");
  const queue = await fetchQueue();
  const studentId = query.get("student") ?? (queue.find(isUnmarked) ?? queue[0])?.id;
  if (!studentId) return showNotice(t("reports.marking.empty"));
  if (!query.has("student")) history.replaceState(null, "", getStudentUrl(studentId));
  mountNavigation(form, queue, studentId);
  const { report, grade } = await showReport(studentId);
  const [handInId, maxPoints] = [report.hand_in.id, report.assignment.points];

  const points = findElement("[name=points]", form, HTMLInputElement);
  const comment = findElement("[name=comment]", form, HTMLTextAreaElement);
  findElement(".report-points", form).hidden = !maxPoints;
  findElement(".late-help", form).hidden = !isLate(report, report.hand_in);
  setText(findElement(".report-points span"), t("reports.marking.points", { most: maxPoints }));
  // An unsaved mark survives a reload and a look at another report.
  const storageName = `report-mark:${handInId}`;
  const marks = grade.marks.filter((/** @type {any} */ mark) => mark.hand_in === handInId);
  const initial = loadItem(storageName, "sessionStorage") ?? marks.at(-1);
  Object.assign(points, { max: maxPoints ?? "", value: initial?.points ?? "" });
  comment.value = initial?.comment ?? "";
  const readMark = () => ({
    points: points.value ? points.valueAsNumber : null,
    comment: comment.value,
    hand_in: handInId,
  });
  for (const field of [points, comment])
    field.oninput = () => saveItem(storageName, readMark(), "sessionStorage");

  onSubmit(form, async () => {
    await requestJson("PUT", getMarkPath(studentId), readMark());
    removeItem(storageName, "sessionStorage");
    // Another marker may have marked some reports in the meantime.
    const latestQueue = await fetchQueue();
    const index = latestQueue.findIndex(({ id }) => id === studentId);
    const next = [...latestQueue.slice(index + 1), ...latestQueue.slice(0, index)].find(isUnmarked);
    location.assign(getStudentUrl(next?.id ?? studentId));
  });
  form.hidden = false;
}
