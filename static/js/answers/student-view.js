/** One student's answers or worksheets, for the staff. */

import { onSubmit } from "../class/common.js";
import { showToast } from "../controls/toast.js";
import { requestJson } from "../core/api.js";
import { createIcon, findElement, h, setText } from "../core/dom.js";
import { formatDecimal, t } from "../core/text.js";
import { createMarkup, createQuestionPanel, formatTime } from "./elements.js";

/** @param {any} question */
function createAnswerPanel(question) {
  const { answer, correct, correct_answer: key, choices, points, arrived_at } = question;
  const isUnmarked = answer !== null && correct === null;
  const verdict =
    answer === null
      ? "answers.page.unanswered"
      : isUnmarked
        ? "answers.page.unmarked"
        : `lessons.question.${correct ? "right" : "wrong"}`;
  const rows = choices.length
    ? choices.map((/** @type {string} */ html, /** @type {number} */ index) =>
        h(
          "li",
          { class: [answer].flat().includes(index) && "selected" },
          createMarkup(html),
          [key].flat().includes(index) && createIcon("check"),
        ),
      )
    : [answer !== null && h("li", { class: "selected typed" }, String(answer))];
  const details = [
    t("lessons.question.points", { points }),
    !choices.length && key !== null && t("lessons.question.key", { answer: String(key) }),
    arrived_at && formatTime(arrived_at),
  ];
  return createQuestionPanel(
    question,
    h("ul", { class: "bars" }, ...rows),
    h("footer", {}, h("b", {}, t(verdict)), details.filter(Boolean).join(" · ")),
  );
}

/**
 * Show the form that marks the student's latest hand-in.
 * @param {string} marksUrl @param {number} maxPoints @param {number} suggestedPoints
 */
async function showMarkForm(marksUrl, maxPoints, suggestedPoints) {
  const { hand_ins: handIns, marks } = await requestJson("GET", marksUrl);
  if (!handIns.length) return;
  const form = findElement(".answers-page form");
  setText(findElement("span", form), t("answers.page.mark", { points: maxPoints }));
  Object.assign(findElement("[name=points]", form), {
    max: maxPoints,
    value: marks.at(-1)?.points ?? Number(suggestedPoints.toFixed(2)),
  });
  findElement("[name=comment]", form, HTMLInputElement).value = marks.at(-1)?.comment ?? "";
  onSubmit(form, async ({ points, comment }) => {
    await requestJson("PUT", marksUrl, {
      points: points.valueAsNumber,
      comment: comment.value,
      hand_in: handIns.at(-1).id,
    });
    showToast(t("answers.page.saved"));
  });
  form.hidden = false;
}

/** @param {HTMLElement} container @param {string} url @param {any} classroom @param {string} studentId */
export async function showStudentAnswers(container, url, classroom, studentId) {
  const { questions, goal, score, handout } = await requestJson("GET", url);
  container.replaceChildren(
    h("p", {}, t("answers.page.score", score)),
    ...questions.map(createAnswerPanel),
  );
  if (goal) {
    const verdict = t(goal.arrived_at ? "answers.page.goal_met" : "answers.page.goal_missed");
    const details = [
      t("lessons.question.points", goal),
      goal.arrived_at && formatTime(goal.arrived_at),
    ];
    container.append(
      createQuestionPanel(
        { title: t("lessons.page.goal"), lead: "" },
        h("footer", {}, h("b", {}, verdict), details.filter(Boolean).join(" · ")),
      ),
    );
  }
  if (!handout || !score.needs_marker) return;
  const { points } = classroom.handouts.find((/** @type {any} */ item) => item.number === handout);
  const marksUrl = `api/classes/${classroom.code}/handouts/${handout}/marks/${studentId}`;
  await showMarkForm(marksUrl, points, (points * score.points) / score.total);
}

/** @param {any} worksheet */
function createWorksheetPanel({ given, symbols, entries, arrived_at }) {
  const headings = ["entry", "entered", "key", "first_mistake"].map((name) =>
    h("th", { scope: "col" }, t(`answers.page.${name}`)),
  );
  const rows = entries.map((/** @type {any} */ { name, value, answer, result, first_mistake }) =>
    h(
      "tr",
      { "data-result": result },
      h("th", { scope: "row" }, createMarkup(symbols[name])),
      h(
        "td",
        {},
        result && createIcon(result === "wrong" ? "close" : "check"),
        String(value ?? ""),
      ),
      h("td", {}, formatDecimal(answer, 4)),
      h("td", {}, first_mistake || (result === "carried" && t("exercises.marks.carried"))),
    ),
  );
  const title = arrived_at
    ? t("answers.page.handed_in", { time: formatTime(arrived_at) })
    : t("answers.page.current_sheet");
  return createQuestionPanel(
    { title, lead: "" },
    h(
      "ul",
      { class: "given-values" },
      ...Object.keys(given).map((name) =>
        h("li", {}, createMarkup(symbols[name]), `= ${given[name]}`),
      ),
    ),
    h("table", {}, h("tr", {}, ...headings), ...rows),
  );
}

/** @param {HTMLElement} container @param {string} url */
export async function showStudentWorksheets(container, url) {
  const { sheets } = await requestJson("GET", url);
  if (sheets.length) container.replaceChildren(...sheets.map(createWorksheetPanel));
  else setText(container, t("answers.page.no_sheets"));
}
