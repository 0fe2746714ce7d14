/** A lesson's questions. The server grades each answer, and only then sends its key. */

import { pollWhileVisible } from "../class/common.js";
import { retryTransientErrors } from "../controls/retry.js";
import { showToast } from "../controls/toast.js";
import { ApiError, requestJson } from "../core/api.js";
import { findElement, findElements, setText } from "../core/dom.js";
import { parseNumber } from "../core/parse-number.js";
import { t } from "../core/text.js";

/** @import { Answer, AnswerResult, Lesson, QuestionSummary } from "./types.js" */
/** @import { LessonProgress } from "./progress.js" */

// "1,500" can mean 1500 or 1.5, and a wrong guess would cost the student's only attempt.
const AMBIGUOUS_COMMA = /^\s*[-+−]?[1-9]\d{0,2}[,，]\d{3}\s*$/;

/** @param {HTMLElement} form */
const findAnswerField = (form) =>
  /** @type {HTMLInputElement | null} */ (form.querySelector("input, textarea"));

/** @param {HTMLElement} form */
const findChoices = (form) => findElements(".choice", form);

export class LessonQuestions {
  /** By step index. @type {Record<number, AnswerResult>} */
  results = {};
  #isWithheld = false;
  #lesson;
  #progress;
  #path;

  /** @param {Lesson} lesson @param {LessonProgress} progress */
  constructor(lesson, progress) {
    this.#lesson = lesson;
    this.#progress = progress;
    this.#path = `lessons/${encodeURIComponent(lesson.id)}/answers`;
  }

  /** Fetch the results of earlier answers. Those saved in the browser count only as practice. */
  async loadResults() {
    try {
      await this.#sendAnswers(this.#lesson.graded ? {} : this.#progress.guesses);
    } catch (error) {
      // The lesson's questions have changed since the answers were saved.
      if (!(error instanceof ApiError && error.status === 422)) throw error;
      await this.#sendAnswers({});
    }
  }

  /** @param {Record<number, Answer>} answers */
  async #sendAnswers(answers) {
    const response = await retryTransientErrors(() =>
      requestJson("POST", `api/${this.#path}`, { answers }),
    );
    Object.assign(this.results, response.results);
    this.#isWithheld = response.withheld;
    this.#progress.guesses = Object.fromEntries(
      Object.entries(this.results).map(([step, { answer }]) => [step, answer]),
    );
    if (response.not_counted) showToast(response.not_counted, "error");
  }

  /**
   * For the projector: show the class's answers as they arrive, instead of taking one.
   * @param {string} classCode @param {HTMLElement[]} sections @param {() => void} onUpdate
   */
  pollClassAnswers(classCode, sections, onUpdate) {
    const section = new URLSearchParams(location.search).get("section");
    const query = new URLSearchParams(section ? { section } : {});
    const update = async () => {
      /** @type {{size: number, questions: QuestionSummary[]}} */
      const { size, questions } = await requestJson(
        "GET",
        `api/classes/${encodeURIComponent(classCode)}/${this.#path}?${query}`,
      );
      for (const { step, answered, counts, correct_answer, why } of questions) {
        this.results[step] = { answer: [], correct_answer, why };
        const form = findElement(".prediction", sections[step]);
        setText(findElement(".tally", form), t("lessons.question.class_count", { answered, size }));
        findChoices(form).forEach((button, index) => {
          button.style.setProperty("--share", `${(100 * counts[index].count) / (answered || 1)}%`);
          setText(findElement("b", button), String(counts[index].count));
        });
      }
      onUpdate();
    };
    // The first request is separate, because polling hides errors such as a missing sign-in.
    return update().then(() => pollWhileVisible(update));
  }

  /** @param {HTMLElement} form @param {number} step @param {() => void} onAnswered */
  mountForm(form, step, onAnswered) {
    const kind = this.#lesson.steps[step].question?.kind;
    const [choices, field] = [findChoices(form), findAnswerField(form)];
    const submitButton = form.querySelector(".submit");
    const isLocked = () => step in this.results || form.classList.contains("sending");

    /** @returns {Answer | undefined} */
    const readAnswer = () => {
      if (field && kind === "text") return field.value.trim() || undefined;
      if (field) {
        const value = AMBIGUOUS_COMMA.test(field.value) ? Number.NaN : parseNumber(field.value);
        return Number.isNaN(value) ? undefined : value;
      }
      const selected = choices.flatMap((button, index) =>
        button.getAttribute("aria-pressed") === "true" ? [index] : [],
      );
      return kind === "multiple" && selected.length ? selected : selected[0];
    };
    const submitAnswer = async () => {
      if (isLocked()) return;
      const answer = readAnswer();
      const errorKey = field ? `lessons.errors.answer_${kind}` : "lessons.question.no_choice";
      setText(findElement(".notice", form), answer === undefined ? t(errorKey) : "");
      if (answer === undefined) return;
      form.classList.add("sending");
      await this.#sendAnswers({ [step]: answer }).finally(() => form.classList.remove("sending"));
      onAnswered();
    };

    for (const button of choices) {
      button.addEventListener("click", () => {
        if (isLocked()) return;
        const isPressed = kind !== "multiple" || button.getAttribute("aria-pressed") !== "true";
        if (kind !== "multiple")
          for (const other of choices) other.setAttribute("aria-pressed", "false");
        button.setAttribute("aria-pressed", String(isPressed));
        if (!submitButton) return submitAnswer();
      });
    }
    if (field) {
      field.value = this.#progress.drafts[step] ?? "";
      field.addEventListener("input", () => {
        this.#progress.drafts[step] = field.value;
        this.#progress.save();
      });
    }
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      submitAnswer();
    });
  }

  /** @param {HTMLElement} section @param {number} step @param {boolean} isRevealed */
  renderResult(section, step, isRevealed) {
    const result = this.results[step];
    if (!result) return;
    const form = findElement(".prediction", section);
    const { answer, correct, correct_answer: key, why } = result;
    form.classList.add("answered");
    findChoices(form).forEach((button, index) => {
      button.setAttribute("aria-pressed", String([answer].flat().includes(index)));
      button.setAttribute("aria-disabled", "true");
      button.classList.toggle("answer", isRevealed && [key].flat().includes(index));
    });
    const field = findAnswerField(form);
    if (field) Object.assign(field, { value: String(answer), readOnly: true });
    const hasKey = isRevealed && field && key != null && !correct;
    const status = this.#isWithheld
      ? t("lessons.question.withheld")
      : correct === null && t("lessons.question.recorded");
    setText(
      findElement(".status", form),
      hasKey ? t("lessons.question.key", { answer: String(key) }) : status || "",
    );
    if (!isRevealed) return;

    const isPrediction = this.#lesson.steps[step].runs.length > 0;
    const verdicts = isPrediction
      ? ["lessons.page.surprise", "lessons.page.foreseen"]
      : ["lessons.question.wrong", "lessons.question.right"];
    const heading = findElement(".why h4", section);
    heading.hidden = correct == null && !why;
    if (correct != null) setText(heading, t(verdicts[Number(correct)]));
    const explanation = findElement(".why .prose", section);
    // The server renders this HTML from Markdown with raw HTML disabled.
    if (why && !explanation.hasChildNodes()) {
      explanation.innerHTML = why;
      section.dispatchEvent(new Event("explanation-added", { bubbles: true }));
    }
  }
}
