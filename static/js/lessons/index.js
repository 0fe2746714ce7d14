/** The index of lessons and exercises, with the user's progress in each. */

import "../core/page.js";
import { bootData } from "../core/boot.js";
import { createIcon, findElement, findElements } from "../core/dom.js";
import { loadItem } from "../core/storage.js";
import { t } from "../core/text.js";
import { createThumbnail } from "../drawing/points.js";
import { getOwnerStorageKey, LessonProgress } from "./progress.js";

const course = findElement(".course");

for (const row of findElements("[data-lesson]")) {
  const { lesson = "", progress = "null", set: datasetName = "" } = row.dataset;
  const steps = Number(row.dataset.steps);
  const serverProgress = JSON.parse(progress);
  const { passed, read } = new LessonProgress(
    getOwnerStorageKey("lesson", lesson, course),
    steps,
    serverProgress,
  );
  const done = Math.max(read.length, serverProgress?.done ?? 0);
  if (Object.hasOwn(bootData.datasets, datasetName))
    findElement(".lesson-icon", row).replaceChildren(createThumbnail(datasetName));
  row.classList.toggle("passed", passed);
  if (passed)
    findElement(".status-label", row).append(createIcon("check"), t("lessons.index.passed"));
  else if (done)
    findElement(".status-label", row).append(t("lessons.index.begun", { done, steps }));
}

for (const card of findElements("[data-exercise]")) {
  const { exercise = "", total, best } = card.dataset;
  const points = best ?? loadItem(getOwnerStorageKey("best", exercise, course));
  if (points !== null)
    findElement(".status-label", card).append(t("exercises.index.best", { points, total }));
}
