/** Shows the quantity that an adaptive method tunes: its learning rate or its damping. */

import { setText } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { formatSignificant, t } from "../core/text.js";

function describeStepSize() {
  const { damping, current_rate } = state.status ?? {};
  if (damping) return t("experts.damping", { damping: formatSignificant(damping) });
  const isAdaptive = state.spec?.training.schedule.kind === "adaptive";
  return isAdaptive && current_rate
    ? t("experts.current_rate", { rate: formatSignificant(current_rate) })
    : "";
}

/** @param {HTMLElement} readout */
export default function mount(readout) {
  store.watch(["status", "spec"], () => {
    setText(readout, describeStepSize());
    readout.hidden = !readout.textContent;
  });
}
