/** Sends a student's lesson progress. It waits in localStorage until the server has accepted it. */

import { ApiError, requestJson } from "../core/api.js";
import { listItemNames, loadItem, removeItem, saveItem } from "../core/storage.js";

/** @typedef {{done: number, passedSessionId?: string | null}} ProgressReport */

/** @param {string} studentId */
const getOutboxPrefix = (studentId) => `unsent:${studentId}:`;

/** @param {string} studentId @param {string} lessonId @param {ProgressReport} report */
export function queueProgress(studentId, lessonId, report) {
  const name = getOutboxPrefix(studentId) + lessonId;
  saveItem(name, { ...loadItem(name), ...report });
}

/** @param {string} lessonId @param {ProgressReport} report */
async function sendProgress(lessonId, { done, passedSessionId }) {
  const lessonPath = encodeURIComponent(lessonId);
  await requestJson("PUT", `api/lessons/${lessonPath}/progress`, { done });
  if (passedSessionId)
    await requestJson("POST", `api/sessions/${passedSessionId}/goals/${lessonPath}`);
}

/** Send every queued report. One that fails for a temporary reason stays queued. */
export async function flushProgress(/** @type {string} */ studentId) {
  const prefix = getOutboxPrefix(studentId);
  for (const name of listItemNames(prefix)) {
    const report = loadItem(name);
    try {
      if (report) await sendProgress(name.slice(prefix.length), report);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (![404, 422].includes(error.status)) return;
    }
    if (JSON.stringify(loadItem(name)) === JSON.stringify(report)) removeItem(name);
  }
}

/** A visitor's item names end with an empty student id. @param {string} kind */
const listVisitorItems = (kind) => listItemNames(`${kind}:`).filter((name) => name.endsWith(":"));

/**
 * Move this browser's visitor progress to a student who has just signed in. The server verifies
 * each passed goal by retraining its session.
 * @param {string} studentId
 */
export async function adoptVisitorProgress(studentId) {
  for (const name of listVisitorItems("lesson")) {
    const [progress, sessionId] = [loadItem(name), loadItem(`session:${name}`)];
    if (!progress?.read.length && !progress?.passed) continue;
    queueProgress(studentId, name.slice("lesson:".length, -1), {
      done: progress.read.length,
      passedSessionId: progress.passed ? (progress.passedSessionId ?? sessionId) : null,
    });
    if (!loadItem(name + studentId)) {
      saveItem(name + studentId, progress);
      saveItem(`session:${name}${studentId}`, sessionId);
    }
    removeItem(name);
    removeItem(`session:${name}`);
    removeItem(`session:${name}`, "sessionStorage");
  }
  await flushProgress(studentId);
  // A worksheet stays the visitor's if the student already has one for that exercise.
  await Promise.allSettled(
    listVisitorItems("sheet").map(async (name) => {
      await requestJson("POST", `api/sheets/${loadItem(name)}/claim`);
      for (const kind of ["sheet", "best"]) removeItem(name.replace("sheet", kind));
    }),
  );
}
