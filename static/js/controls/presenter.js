/** Presenter mode: a button on each `data-panel` zooms that panel to full screen. */

import { createIcon, findElements, h } from "../core/dom.js";
import { dispatch, state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { isUsable } from "./visibility.js";

/** Width and height, in CSS pixels, of the area that is scaled to fill the screen. */
const LOGICAL_SIZES = { panel: [780, 430], microscope: [940, 540] };

/** @type {HTMLElement | null} */
let presentedPanel = null;
const panels = findElements("[data-panel]");
const drawer = panels.find((panel) => panel.querySelector("#backprop"));
const network = panels.find((panel) => panel.querySelector(".stage-overlay"));

function updateLayout() {
  // The microscope needs both the drawer (formulas) and the network panel (diagram).
  const microscopePanels = [drawer, network];
  const microscope =
    presentedPanel && state.drawer === "backprop" && microscopePanels.includes(presentedPanel);
  const [width, height] = microscope ? LOGICAL_SIZES.microscope : LOGICAL_SIZES.panel;
  const scale = Math.max(Math.min(innerWidth / width, innerHeight / height), 1);
  document.body.style.setProperty("--zoom", String(scale));
  document.body.classList.toggle("presenting", Boolean(presentedPanel));
  for (const panel of panels)
    panel.classList.toggle(
      "presented",
      microscope ? microscopePanels.includes(panel) : panel === presentedPanel,
    );
  // Set a class instead of using `:has(.presented)` in CSS, which would restyle the page on every
  // text update.
  const ancestors = findElements("main :has(.presented)");
  for (const element of [...findElements(".around-presented"), ...ancestors])
    element.classList.toggle("around-presented", ancestors.includes(element));
  for (const button of findElements(".present")) {
    const label = t(presentedPanel ? "microscope.presenter.leave" : "microscope.presenter.enter");
    button.setAttribute("aria-label", label);
    button.dataset.help = label;
    button.replaceChildren(createIcon(presentedPanel ? "close" : "expand"));
  }
}

/** @param {HTMLElement | null} panel */
function presentPanel(panel) {
  const [tab] = findElements("[aria-controls=backprop]");
  document.body.classList.toggle("may-walk", Boolean(panel && tab && isUsable(tab)));
  presentedPanel = panel;
  updateLayout();
  dispatch("presenting", null);
  // Full screen may be disabled in an iframe; the panel then fills the window.
  if (panel && document.fullscreenEnabled) document.documentElement.requestFullscreen();
  if (!panel && document.fullscreenElement) document.exitFullscreen();
}

export default function mount() {
  for (const panel of panels) {
    const onclick = () => presentPanel(presentedPanel ? null : panel);
    const button = h("button", {
      class: "icon-button present",
      onclick,
    });
    (panel.querySelector(":scope > :is(header, .tabs)") ?? panel).append(button);
  }
  addEventListener("resize", updateLayout);
  store.watch(["drawer"], () => {
    if (presentedPanel && state.drawer === "backprop") presentedPanel = drawer ?? presentedPanel;
    if (presentedPanel === drawer && !state.drawer) presentPanel(null);
    else updateLayout();
  });
  document.addEventListener(
    "fullscreenchange",
    () => document.fullscreenElement || presentPanel(null),
  );
  addEventListener(
    "keydown",
    (event) => {
      if (!presentedPanel || document.querySelector("dialog[open]")) return;
      if (event.key === "Escape") presentPanel(null);
      const isMicroscopePresented = state.drawer === "backprop" && drawer?.matches(".presented");
      const isMicroscopeAvailable = drawer && document.body.matches(".may-walk");
      if (
        !isMicroscopeAvailable ||
        isMicroscopePresented ||
        !["PageDown", "PageUp"].includes(event.key)
      )
        return;
      // From any other panel, the first PageUp or PageDown (a presentation remote) opens the
      // microscope.
      event.preventDefault();
      event.stopPropagation();
      presentedPanel = drawer;
      store.update({ drawer: "backprop" });
      updateLayout();
    },
    true,
  );
}
