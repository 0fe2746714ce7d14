/** The My runs page. */

import "../core/page.js";
import { requestJson } from "../core/api.js";
import { findElement } from "../core/dom.js";
import { mountComparison } from "./comparison.js";
import { mountExperimentList } from "./experiment-list.js";
import { mountRunList } from "./run-list.js";
import { fetchRuns } from "./state.js";

const comparisonPanel = findElement(".run-comparison");
mountRunList(findElement(".kept-runs"));
mountComparison(comparisonPanel);
mountExperimentList(findElement(".past-experiments"));
findElement(".show-comparison").onclick = () => comparisonPanel.scrollIntoView();

/** Keep the runs that are still open in sessions, then list all. */
const syncAndFetchRuns = () => requestJson("POST", "api/runs/sync").finally(fetchRuns);

document.addEventListener("visibilitychange", () => document.hidden || syncAndFetchRuns());
syncAndFetchRuns();
