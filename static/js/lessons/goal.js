/** Renders a lesson's goal conditions and the server's evaluation of the run. */

import { showToast } from "../controls/toast.js";
import { createIcon, findElement, h, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { formatMetric, getMetricLabel } from "./metrics.js";
import { pauseAndLoadSpec, playUntilEpoch, scrollToPanel } from "./training.js";

/** @import { Goal, GoalCondition, GoalResult } from "./types.js" */
/** @import { LessonProgress } from "./progress.js" */

/** @type {Record<string, string>} */
const RELATION_SYMBOLS = { "<=": "≤", ">=": "≥", "==": "=" };

/** @param {GoalCondition} condition */
function createConditionRow({ measure, relation, bound, value, met }) {
  return h(
    "li",
    { class: met === undefined ? "" : met ? "met" : "missed" },
    met === undefined ? h("i") : createIcon(met ? "check" : "close"),
    `${getMetricLabel(measure)} ${RELATION_SYMBOLS[relation] ?? relation} ${formatMetric(measure, bound).replace(".0%", "%")}`,
    value !== undefined && h("b", {}, formatMetric(measure, value)),
  );
}

/** @type {(section: HTMLElement, lesson: {id: string, goal: Goal}, progress: LessonProgress,
 *   onMet: (result: GoalResult) => void) => void} */
export function mountGoal(section, { id, goal }, progress, onMet) {
  const box = findElement(".goal", section);

  /** @param {GoalCondition[]} conditions @param {string} message */
  function renderConditions(conditions, message, met = false) {
    const epochLimitRow = goal.race && h("li", { class: "within" }, t("lessons.goal.within", goal));
    findElement("ul", box).replaceChildren(
      ...(epochLimitRow ? [epochLimitRow] : []),
      ...conditions.map(createConditionRow),
    );
    setText(findElement(".verdict", box), message);
    box.classList.toggle("reached", met);
  }

  /** @param {GoalResult} result */
  function renderResult({ met, needs, locked, epoch, finished }) {
    const failureReason = locked.length ? "locked" : finished ? "missed" : "early";
    const outcome = met ? (goal.race ? "met_at" : "met") : failureReason;
    renderConditions(
      needs,
      t(`lessons.goal.${outcome}`, { epoch, fields: locked.join(", ") }),
      met,
    );
  }

  async function checkGoal() {
    const result = await session.command("POST", `/goals/${encodeURIComponent(id)}`);
    renderResult(result);
    if (result.not_counted) showToast(result.not_counted, "error");
    if (result.met) onMet(result);
  }

  const trainButton = findElement(".check", box, HTMLButtonElement);
  trainButton.addEventListener("click", () => {
    if (!goal.epochs) return checkGoal();
    renderConditions(goal.needs, "");
    scrollToPanel(".panel:has(.curves)");
    // Reset only after training, because a reset also discards manually set weights.
    if (state.status?.updates) session.command("POST", "/reset");
    return playUntilEpoch(goal.epochs);
  });
  const restartButton = findElement(".again", box, HTMLButtonElement);
  restartButton.addEventListener("click", () => {
    renderConditions(goal.needs, "");
    return pauseAndLoadSpec(goal.spec);
  });
  trainButton.disabled = restartButton.disabled = false;
  if (!progress.passed) renderConditions(goal.needs, "");
  else if (progress.goalResult) renderResult(progress.goalResult);
  else {
    // The goal was passed on another device, so the measured values are not known here.
    const conditions = goal.needs.map((condition) => ({ ...condition, met: true }));
    renderConditions(conditions, t("lessons.goal.met"), true);
  }

  // Check the goal whenever training stops or passes `goal.epochs`, however it was started.
  /** @type {number | boolean | undefined} */
  let previousTrigger;
  store.watch(["status"], () => {
    if (!state.status) return;
    const { updates, epoch, state: runState } = state.status;
    const trigger = runState !== "running" ? updates : epoch > goal.epochs;
    const isNew = previousTrigger !== undefined && trigger !== previousTrigger;
    if (trigger && isNew && !section.hidden && !state.rewound) checkGoal();
    previousTrigger = trigger;
  });
}
