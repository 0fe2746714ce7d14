/** The lesson panel, with its own session. Each step has a prediction, runs and an explanation. */

import { retryTransientErrors } from "../controls/retry.js";
import { findElement, findElements } from "../core/dom.js";
import { session } from "../core/session.js";
import { removeItem } from "../core/storage.js";
import { dispatch, state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { collapseHints, showControls } from "./controls.js";
import { mountGoal } from "./goal.js";
import { getOwnerStorageKey, LessonProgress } from "./progress.js";
import { LessonQuestions } from "./questions.js";
import { flushProgress, queueProgress } from "./sync.js";
import { pauseAndLoadSpec } from "./training.js";
import { mountTrials, renderResults } from "./trials.js";

class LessonPanel {
  /** @param {HTMLElement} panel */
  constructor(panel) {
    /** @type {import("./types.js").Lesson} */
    this.lesson = JSON.parse(findElement("script", panel).textContent);
    this.panel = panel;
    this.sections = findElements(".lesson-step", panel);
    this.tabs = findElements("nav button", panel);
    this.goalStep = this.lesson.goal ? this.sections.length - 1 : -1;
    this.hasPlayground = !panel.classList.contains("quiz");
    /** The class whose answers are projected. Each projection starts with nothing revealed. */
    this.polledClass = new URLSearchParams(location.search).get("class");
    this.name = getOwnerStorageKey(this.polledClass ? "poll" : "lesson", this.lesson.id, panel);
    if (this.polledClass) removeItem(this.name);
    const serverProgress = this.polledClass ? null : this.lesson.progress;
    this.progress = new LessonProgress(this.name, this.sections.length, serverProgress);
    this.questions = new LessonQuestions(this.lesson, this.progress);
  }

  async open() {
    const { panel, polledClass, questions, sections } = this;
    panel.classList.toggle("polling", Boolean(polledClass));
    if (this.hasPlayground) await this.#mountPlayground();
    await (polledClass
      ? questions.pollClassAnswers(polledClass, sections, () => this.#render())
      : questions.loadResults());
    sections.forEach((section, step) => {
      this.#mountStep(section, step);
    });
    this.#enterStep();
    await this.#reportProgress();
  }

  async #mountPlayground() {
    const { panel, lesson, progress, goalStep } = this;
    const spec = this.#getStepSpec(progress.step) ?? lesson.spec;
    await retryTransientErrors(() => session.resumeOrCreate(this.name, spec));
    mountTrials(panel, lesson, progress, () => {
      const hasAllResults = lesson.steps[progress.step].runs.every(
        (name) => progress.readings[name],
      );
      if (hasAllResults && progress.step !== goalStep) this.#revealExplanation();
      else this.#render();
    });
    store.watch(["status"], () => this.#concealNotice());
    const { id, goal } = lesson;
    if (!goal) return;
    mountGoal(this.sections[goalStep], { id, goal }, progress, async (goalResult) => {
      Object.assign(progress, { passed: true, goalResult });
      this.#render();
      this.#scrollTo(".goal", "start");
      if (lesson.progress || progress.passedSessionId) return;
      progress.passedSessionId = (await session.command("POST", "/copy")).id;
      progress.save();
    });
    collapseHints(this.sections[goalStep], t("lessons.page.hint"));
  }

  /** @param {HTMLElement} section @param {number} step */
  #mountStep(section, step) {
    this.tabs[step].addEventListener("click", () => this.#goToStep(step));
    if (this.lesson.steps[step].question)
      this.questions.mountForm(findElement(".prediction", section), step, () =>
        this.#continueAfterAnswer(step),
      );
    section.querySelector(".reveal")?.addEventListener("click", () => {
      this.#revealExplanation();
      findElement(".why", section).focus({ preventScroll: true });
    });
    section.querySelector(".next")?.addEventListener("click", () => this.#goToStep(step + 1));
  }

  /** @param {number} step */
  #continueAfterAnswer(step) {
    const { runs, task } = this.lesson.steps[step];
    this.#render();
    if (step !== this.progress.step) return;
    if (runs.length || task) this.#scrollTo(".attempt", "nearest");
    else this.#revealExplanation();
  }

  /** @param {number} step */
  #isAwaitingAnswer(step) {
    return Boolean(this.lesson.steps[step].question) && !(step in this.questions.results);
  }

  /** @param {number} step */
  #isDone(step) {
    if (step === this.goalStep) return this.progress.passed;
    return this.progress.read.includes(step) && !this.#isAwaitingAnswer(step);
  }

  /**
   * Return the spec to load on entering `step`, or null to keep the current one.
   * @param {number} step
   */
  #getStepSpec(step) {
    const { runs, steps, goal } = this.lesson;
    if (goal && step === this.goalStep) return this.progress.attempt ?? goal.spec;
    const firstRun = runs[steps[step].runs[0]];
    return firstRun?.preview ? firstRun.spec : null;
  }

  /** @param {number} step */
  #goToStep(step) {
    if (step === this.progress.step) return;
    if (this.progress.step === this.goalStep) this.progress.attempt = state.spec;
    this.progress.step = step;
    const spec = this.#getStepSpec(step);
    if (spec) pauseAndLoadSpec(spec);
    this.#enterStep();
    findElement(".lesson-steps", this.panel).scrollTop = 0;
    findElement("h3", this.sections[step]).focus({ preventScroll: true });
  }

  #enterStep() {
    const { step } = this.progress;
    const { question, task, why, runs } = this.lesson.steps[step];
    // A step of plain text has nothing to try or to reveal.
    if (!(question || task || why || runs.length) && step !== this.goalStep)
      this.#revealExplanation();
    if (!this.hasPlayground) return this.#render();
    const trials = this.lesson.steps[step].runs.map((name) => this.lesson.runs[name]);
    const controls = trials.flatMap((trial) => trial.controls);
    showControls(
      this.sections[step],
      step === this.goalStep ? (this.lesson.goal?.free ?? []) : controls,
      trials.flatMap((trial) => trial.open ?? []),
    );
    store.update({ drawer: null });
    dispatch("pins", []);
    this.#render();
  }

  #revealExplanation() {
    const { read, step } = this.progress;
    const isNew = !read.includes(step);
    if (isNew) read.push(step);
    if (!this.lesson.goal) this.progress.passed = read.length === this.sections.length;
    this.#render();
    if (!isNew) return;
    this.#scrollTo(".attempt", "start");
    this.#reportProgress();
  }

  #reportProgress() {
    const studentId = this.panel.dataset.owner;
    if (!studentId || this.polledClass) return;
    queueProgress(studentId, this.lesson.id, { done: this.progress.read.length });
    return flushProgress(studentId);
  }

  /** The notice about an untrained network, such as one with thresholds, can reveal the answer. */
  #concealNotice() {
    const { step } = this.progress;
    const isPredicting = Boolean(this.lesson.steps[step].question) && !this.#isDone(step);
    this.panel.classList.toggle("conceals-notice", isPredicting && !state.status?.updates);
  }

  /**
   * Scroll the panel, not the page, to `selector`.
   * @param {string} selector
   * @param {"start" | "nearest"} alignment
   */
  #scrollTo(selector, alignment) {
    const scroller = findElement(".lesson-steps", this.panel);
    const targetRect = findElement(
      selector,
      this.sections[this.progress.step],
    ).getBoundingClientRect();
    const viewportRect = scroller.getBoundingClientRect();
    const startOffset = targetRect.top - viewportRect.top - 8;
    const top =
      alignment === "start"
        ? startOffset
        : Math.min(targetRect.bottom - viewportRect.bottom + 16, startOffset);
    if (top > 0) scroller.scrollBy({ top });
  }

  #render() {
    const { progress, lesson } = this;
    progress.save();
    this.#concealNotice();
    this.sections.forEach((section, step) => {
      const done = this.#isDone(step);
      section.hidden = step !== progress.step;
      this.tabs[step].classList.toggle("done", done);
      this.tabs[step].setAttribute("aria-current", section.hidden ? "false" : "step");
      this.questions.renderResult(section, step, done);
      section.classList.toggle("done", done);
      findElement(".attempt", section).hidden = this.#isAwaitingAnswer(step);
      findElement(".why", section).hidden = !done;
      renderResults(section, lesson, progress);
    });
  }
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  const lesson = new LessonPanel(panel);
  document.title = `${lesson.lesson.title} · ${t("page.title")}`;
  findElements(".site-header [aria-current]")[0]?.removeAttribute("aria-current");
  findElement('.site-header nav [href="lessons"]').setAttribute("aria-current", "page");
  const collapseButton = findElement(".fold", panel);
  collapseButton.addEventListener("click", () =>
    collapseButton.setAttribute("aria-expanded", String(!panel.classList.toggle("folded"))),
  );
  return lesson.open();
}
