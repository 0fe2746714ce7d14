/** Types of the lesson JSON. See docs/lessons.md. */

/**
 * @typedef {{spec: object, epochs: number, report: string[], controls: string[],
 *   open: string | null, preview: boolean}} Trial
 * @typedef {{measure: string, relation: string, bound: number, value?: number | null,
 *   met?: boolean}} GoalCondition
 * @typedef {{spec: object, free: string[], epochs: number, race: boolean, needs: GoalCondition[]}}
 *   Goal
 * @typedef {{met: boolean, needs: GoalCondition[], locked: string[], epoch: number,
 *   finished: boolean, not_counted?: string | null}} GoalResult
 * @typedef {{question: {kind: string, points: number} | null, runs: string[], task: string,
 *   why: string}} Step
 * @typedef {number | number[] | string} Answer
 * @typedef {{answer: Answer, correct?: boolean | null, correct_answer?: Answer | null,
 *   why?: string}} AnswerResult
 * @typedef {{step: number, title: string, lead: string, kind: string, choices: string[],
 *   answered: number, correct_count: number, correct_answer: Answer | null, why: string,
 *   counts: {answer: Answer, count: number, correct: boolean | null}[]}} QuestionSummary
 * @typedef {{done: number, passed: boolean}} ServerProgress
 * @typedef {{id: string, title: string, steps: Step[], runs: Record<string, Trial>, spec: object,
 *   goal: Goal | null, graded: boolean, progress: ServerProgress | null}} Lesson
 */

export {};
