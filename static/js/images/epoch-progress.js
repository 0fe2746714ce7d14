/** Progress within an epoch: its bar, and extra points on the first part of the curves. */

import { findElement, setText } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { formatCount } from "../core/text.js";

const progressBar = findElement("#within-epoch", document, HTMLProgressElement);
store.watch(["status", "layout"], () => {
  if (!state.status || !state.layout || !state.spec) return;
  const [fraction, rows] = [state.status.epoch_progress, state.layout.rows.train];
  progressBar.value = fraction;
  // `epoch_progress` is a fraction of the batches, and the last batch may be smaller.
  const batch = Number(state.spec.training.batch_size) || rows;
  const processedRows = Math.min(Math.round(fraction * Math.ceil(rows / batch)) * batch, rows);
  setText(
    findElement(".within-epoch output"),
    `${formatCount(processedRows)} / ${formatCount(rows)}`,
  );
});

// An epoch on a large data set takes seconds, so plot the first epochs at sub-epoch resolution.
const [FINE_EPOCHS, FINE_STEP] = [10, 0.05];
store.watch(["status"], () => {
  const { status, history } = state;
  if (!status?.subset || status.epoch >= FINE_EPOCHS || !history.length) return;
  const fractionalEpoch = status.epoch + status.epoch_progress;
  if (fractionalEpoch < history[history.length - 1][0] + FINE_STEP) return;
  const scores = [
    status.train_loss,
    status.test_loss,
    status.train_accuracy,
    status.test_accuracy,
    status.validation_loss,
    status.validation_accuracy,
  ];
  store.update({
    history: [...history, [fractionalEpoch, ...scores.map((score) => score ?? Number.NaN)]],
  });
});
