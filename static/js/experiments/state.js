/** Experiment state, and the REST calls that start, poll and cancel an experiment. */

import { formatError } from "../controls/error-text.js";
import { showToast } from "../controls/toast.js";
import { ApiError, requestJson, sendRequest } from "../core/api.js";
import { bootData } from "../core/boot.js";
import { findElement } from "../core/dom.js";
import { decodeFrame } from "../core/frames.js";
import { fetchLastSession } from "../core/session.js";
import { loadItem, saveItem } from "../core/storage.js";
import { Store } from "../core/store.js";
import { formatExperimentTitle } from "./labels.js";

/**
 * @typedef {{spec: any, vary: Record<string, any[]>, seeds: number, epochs: number,
 *   success?: Record<string, number | null> | null}} ExperimentRequest
 * @typedef {{low: any, median: any, high: any}} Quartiles
 * @typedef {ExperimentRequest & {id: string, state: string, progress: number, message: string |
 *   null,
 *   groups: any[], runs: any[]}} ExperimentReport
 */

export const LEARNING_RATE_PATH = "training.learning_rate";
const REFRESH_SECONDS = 0.35;
const RETRY_DELAY_MS = 1000;
const MAX_RECENT_EXPERIMENTS = 12;
const REPLAY_SECONDS = 5;

export const experimentStore = new Store({
  /** The request that the form was last populated from. */
  request: /** @type {ExperimentRequest | null} */ (null),
  report: /** @type {ExperimentReport | null} */ (null),
  curves: /** @type {any} */ (null),
  surfaces: /** @type {any[]} */ ([]),
  starting: false,
  errorMessage: "",
  view: "starts",
  /** Empty until the user selects a score; each figure then uses its default. */
  score: "",
  against: "epoch",
  recentExperiments: /** @type {{id: string, title: string}[]} */ (loadItem("experiments") ?? []),
});

/** @param {string} id */
export const getExperimentPath = (id) => `api/experiments/${encodeURIComponent(id)}`;

/** @param {ExperimentReport} report */
export const isInProgress = ({ state }) => state === "queued" || state === "running";

/**
 * Return the views that apply to the varied fields, the default view first.
 * @param {ExperimentRequest} request
 */
export function getAvailableViews({ vary }) {
  const paths = Object.keys(vary);
  if (!paths.length) return ["starts", "race"];
  const isRateSweep =
    vary[LEARNING_RATE_PATH]?.length > 1 && vary[LEARNING_RATE_PATH].every((rate) => rate > 0);
  return [
    ...(isRateSweep ? ["sweep"] : []),
    ...(paths.length > 1 ? ["grid"] : []),
    "race",
    "starts",
  ];
}

/** @param {typeof experimentStore.state.recentExperiments} recentExperiments */
function saveRecentExperiments(recentExperiments) {
  saveItem("experiments", recentExperiments);
  experimentStore.update({ recentExperiments });
}

let activePollToken = {};

/**
 * Poll experiment `id` until it finishes or a later call supersedes this one.
 * @param {string} id
 */
export async function pollExperiment(id) {
  const token = {};
  activePollToken = token;
  history.replaceState(null, "", `${location.pathname}#id=${encodeURIComponent(id)}`);
  const path = getExperimentPath(id);
  /** @type {ExperimentReport | null} */
  let report = null;
  while (activePollToken === token && (!report || isInProgress(report))) {
    try {
      const response = await requestJson(
        "GET",
        report ? `${path}?specs=false&wait=${REFRESH_SECONDS}` : path,
      );
      const curves = await requestJson("GET", `${path}/curves`);
      const frame = await (await sendRequest("GET", `${path}/surfaces`)).arrayBuffer();
      if (activePollToken !== token) return;
      if (!report)
        experimentStore.update({
          request: response,
          view: getAvailableViews(response)[0],
          errorMessage: "",
        });
      report = Object.assign({}, report, response);
      experimentStore.update({
        report,
        curves,
        surfaces: decodeFrame(frame).stacks,
        starting: false,
      });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if ([401, 403, 404].includes(error.status))
        saveRecentExperiments(
          experimentStore.state.recentExperiments.filter((experiment) => experiment.id !== id),
        );
      if (error.status && error.status < 500) {
        experimentStore.update({ starting: false });
        return showToast(error.message, "error");
      }
      // Retry: the server resumes the experiment after a restart.
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS));
    }
  }
}

/** @param {ExperimentRequest} experimentRequest */
export async function startExperiment(experimentRequest) {
  experimentStore.update({ request: experimentRequest, starting: true, errorMessage: "" });
  try {
    const { id } = await requestJson(
      "POST",
      "api/experiments?allow_unused=true",
      experimentRequest,
    );
    saveRecentExperiments(
      [
        { id, title: formatExperimentTitle(experimentRequest) },
        ...experimentStore.state.recentExperiments,
      ].slice(0, MAX_RECENT_EXPERIMENTS),
    );
    pollExperiment(id);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    experimentStore.update({
      starting: false,
      errorMessage: formatError(error, findElement("form.setup")),
    });
  }
}

export async function cancelExperiment() {
  if (experimentStore.state.report)
    await sendRequest("POST", `${getExperimentPath(experimentStore.state.report.id)}/cancel`);
}

/** Fetch the spec of the last playground session of this tab, or else of this browser. */
export async function fetchPlaygroundSpec() {
  const spec = (await fetchLastSession("playground"))?.spec ?? bootData.defaults;
  // Explicit weights would give every seed the same initialization.
  return { ...spec, network: { ...spec.network, weights: null } };
}

/** Replay run `index` in a new playground session. @param {number} index */
export async function openRun(index) {
  const { report } = experimentStore.state;
  if (!report) return;
  const run = await requestJson("GET", `${getExperimentPath(report.id)}/runs/${index}`);
  const { id } = await requestJson("POST", "api/sessions?allow_unused=true", run.spec);
  const untilEpoch = run.state === "cancelled" ? run.epoch : report.epochs;
  const pace = Math.min(Math.max(run.epoch / REPLAY_SECONDS, 20), 1e6);
  await requestJson("POST", `api/sessions/${id}/play`, { until_epoch: untilEpoch, pace });
  location.assign(`./#session=${id}`);
}
