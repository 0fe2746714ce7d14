/** Shows a handed-in report, and follows its verification. */

import { pollWhileVisible } from "../class/common.js";
import { requestJson } from "../core/api.js";
import { findElement, findElements, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { getMarkPath, getReportPath, query } from "./address.js";
import { createBlockElement, renderHeading, showBlocks } from "./article.js";

/** @param {any} handIn */
function renderVerifications({ state, detail }) {
  for (const figure of findElements("[data-figure]")) {
    const result = state === "pending" ? state : detail.figures?.[figure.dataset.figure ?? ""];
    const label = findElement(".verification", figure);
    label.dataset.result = result ?? "failed";
    setText(label, t(`reports.verification.${label.dataset.result}`));
  }
}

/** Return the report and the student's grade. @param {string} studentId */
export async function showReport(studentId) {
  const fetchReport = (/** @type {string | null} */ id) =>
    requestJson("GET", getReportPath(studentId) + (id ? `?hand_in=${encodeURIComponent(id)}` : ""));
  const report = await fetchReport(query.get("hand_in"));
  const grade = await requestJson("GET", getMarkPath(report.student.id));
  renderHeading(report, grade, report.hand_in);
  showBlocks(report.blocks.map((/** @type {any} */ block) => createBlockElement(block, studentId)));
  renderVerifications(report.hand_in);
  pollWhileVisible(async () => {
    if (report.hand_in.state !== "pending") return;
    report.hand_in = (await fetchReport(report.hand_in.id)).hand_in;
    renderVerifications(report.hand_in);
  });
  return { report, grade };
}
