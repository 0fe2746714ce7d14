/** Playback controls: reset, play, step, epoch counter and speed. */

import "./shortcuts.js";
import { findElement, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { loadItem, saveItem } from "../core/storage.js";
import { state, store } from "../core/store.js";
import { formatCount, t } from "../core/text.js";

/** @type {(number | "max")[]} */
const PACES = [1, 2, 5, 10, 20, 40, 100, 300, 1000, "max"];

/** @param {HTMLElement} toolbar */
export default function mount(toolbar) {
  const play = findElement(".play", toolbar);
  const pace = findElement("#pace", toolbar, HTMLInputElement);
  /** @type {Record<string, () => unknown>} */
  const clickHandlers = {
    play: async () => {
      if (state.playing) return session.pause();
      // A converged or diverged run must be reset before it can play.
      if (state.status && state.status.state !== "paused") session.command("POST", "/reset");
      return session.play();
    },
    step: () => session.command("POST", "/steps", { epochs: 1 }, "step"),
    reset: () => session.command("POST", "/reset"),
    seed: () =>
      session.patch({ seed: Math.floor(Math.random() * 1e6), network: { weights: null } }),
  };
  for (const [name, handler] of Object.entries(clickHandlers)) {
    const button = findElement(`button[data-control="${name}"]`, toolbar, HTMLButtonElement);
    button.addEventListener("click", handler);
    store.watch(["sessionId"], () => {
      button.disabled = !state.sessionId;
    });
  }

  pace.max = String(PACES.length - 1);
  pace.addEventListener("input", () => session.setPace(PACES[pace.valueAsNumber]));

  store.watch(["playing"], () => {
    play.setAttribute("aria-label", t(state.playing ? "page.pause" : "page.play"));
    findElement("use", play).setAttribute("href", state.playing ? "#icon-pause" : "#icon-play");
  });
  // The reply to Play says "running", and can arrive after the frame that reports the halt.
  store.watch(["playing", "status"], () => {
    const isHalted = state.status?.state === "diverged" || state.status?.state === "converged";
    if (state.playing && isHalted) store.update({ playing: false });
  });
  const paceKey = `pace:${location.pathname}`;
  store.update({ pace: loadItem(paceKey, "sessionStorage") ?? state.pace });
  store.watch(["pace"], () => saveItem(paceKey, state.pace, "sessionStorage"));
  store.watch(["pace", "status"], () => {
    // A lesson, an experiment or a script can play at another pace than the slider's.
    const rate = (document.activeElement !== pace && state.status?.pace) || state.pace;
    const text =
      rate === "max" ? t("page.pace.max") : t("page.pace.rate", { rate: Math.ceil(rate) });
    if (text === pace.getAttribute("aria-valuetext")) return;
    const paceIndex = PACES.findIndex((step) => step === "max" || step >= Number(rate));
    pace.value = String(paceIndex);
    pace.setAttribute("aria-valuetext", text);
    setText(findElement(".pace output", toolbar), text);
  });
  const epoch = findElement("[data-testid=epoch]", toolbar);
  store.watch(["status"], () => setText(epoch, formatCount(state.status?.epoch ?? 0)));
}
