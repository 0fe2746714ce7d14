/** Live bar charts of a class's answers or mistakes. They show no names, for the projector. */

import { pollWhileVisible } from "../class/common.js";
import { requestJson } from "../core/api.js";
import { createIcon, findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { createMarkup, createQuestionPanel } from "./elements.js";

/** @import { QuestionSummary } from "../lessons/types.js" */

/** @param {Node | string} label @param {number} count @param {number} total */
const createBar = (label, count, total, isCorrect = false) =>
  h(
    "li",
    { class: isCorrect && "correct", style: `--share: ${(100 * count) / (total || 1)}%` },
    h("div", {}, label),
    isCorrect && createIcon("check"),
    h("b", {}, String(count)),
  );

/** Call `render` with the response of `url` now, and whenever it changes. */
async function watchResponse(/** @type {string} */ url, /** @type {(body: any) => void} */ render) {
  let previousJson = "";
  const update = async () => {
    const body = await requestJson("GET", url);
    if (previousJson !== JSON.stringify(body)) render(body);
    previousJson = JSON.stringify(body);
  };
  await update();
  pollWhileVisible(update);
}

/** @param {QuestionSummary} initial */
function createQuestionChart(initial) {
  let [question, size, isRevealed] = [initial, 0, false];
  const [list, tally] = [h("ul", { class: "bars" }), h("p")];
  const render = () => {
    const { answered, counts, choices, kind, correct_count: count, correct_answer: key } = question;
    // Typed text is not projected until the teacher chooses to show it.
    const rows = kind === "text" && !isRevealed ? [] : counts;
    list.replaceChildren(
      ...rows.map(({ answer, count, correct }) =>
        createBar(
          choices.length ? createMarkup(choices[Number(answer)]) : String(answer),
          count,
          answered,
          isRevealed && Boolean(correct),
        ),
      ),
    );
    const parts = [t("lessons.question.class_count", { answered, size })];
    if (isRevealed && key !== null) {
      parts.push(t("answers.page.correct_count", { count }));
      if (!choices.length) parts.push(t("lessons.question.key", { answer: String(key) }));
    }
    setText(tally, parts.join(" · "));
    findElement("button", panel).setAttribute("aria-pressed", String(isRevealed));
  };
  const toggleKey = () => {
    isRevealed = !isRevealed;
    render();
  };
  const revealButton = h(
    "button",
    { type: "button", class: "chip", onclick: toggleKey },
    t("answers.page.reveal"),
  );
  const panel = createQuestionPanel(initial, list, h("footer", {}, tally, revealButton));
  const update = (/** @type {QuestionSummary} */ latest, /** @type {number} */ classSize) => {
    [question, size] = [latest, classSize];
    render();
  };
  return { panel, update };
}

/** @param {HTMLElement} container @param {string} url */
export function showClassAnswers(container, url) {
  /** @type {ReturnType<typeof createQuestionChart>[]} */
  let charts = [];
  return watchResponse(url, ({ size, questions }) => {
    if (!questions.length) return setText(container, t("answers.page.no_questions"));
    if (charts.length !== questions.length) {
      charts = questions.map(createQuestionChart);
      container.replaceChildren(...charts.map(({ panel }) => panel));
    }
    for (const [index, chart] of charts.entries()) chart.update(questions[index], size);
  });
}

/** @param {HTMLElement} container @param {string} url */
export const showClassMistakes = (container, url) =>
  watchResponse(url, ({ size, answered, mistakes }) => {
    const bars = mistakes.map((/** @type {any} */ { slip, message, count }) =>
      createBar(slip === "wrong" ? t("answers.page.undiagnosed") : message, count, answered),
    );
    container.replaceChildren(
      createQuestionPanel(
        { title: t("answers.page.mistakes"), lead: "" },
        bars.length
          ? h("ul", { class: "bars" }, ...bars)
          : h("p", {}, t("answers.page.no_mistakes")),
        h("footer", {}, t("lessons.question.class_count", { answered, size })),
      ),
    );
  });
