/** Themed Plotly charts. The Plotly bundle is large, so it is loaded on first use. */

import { getAssetUrl } from "../core/boot.js";
import { h, runWhileVisible } from "../core/dom.js";
import { store } from "../core/store.js";
import { getPalette } from "./palette.js";

/**
 * `title` and `axisTitles` (by layout key, such as `yaxis2`) appear only in downloads.
 * @typedef {{traces: any[], layout: Record<string, any>, title?: string,
 *   axisTitles?: Record<string, string>}} Figure
 */

const MIN_REDRAW_INTERVAL_MS = 250;
// The delay between redraws is this multiple of the last draw's duration, to limit CPU use.
const THROTTLE_FACTOR = 10;
const CONFIG = {
  displayModeBar: false,
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
};

/** @type {Promise<any> | null} */
let plotlyPromise = null;

export function loadPlotly() {
  plotlyPromise ??= new Promise((resolve) => {
    const onload = () => resolve(/** @type {any} */ (window).Plotly);
    const onerror = () => {
      plotlyPromise = null;
      setTimeout(() => resolve(loadPlotly()), 3000);
    };
    document.head.append(
      h("script", { src: getAssetUrl("plotly.min.js"), fetchpriority: "low", onload, onerror }),
    );
  });
  return plotlyPromise;
}

/**
 * Escape user-supplied text, because Plotly interprets HTML tags in labels.
 * @param {unknown} text
 */
export const escapeHtml = (text) =>
  String(text).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Build the Plotly template of the current palette. @param {number} size The font size. */
export function buildThemeTemplate(size) {
  const { ink, muted, line, card, font, classes } = getPalette();
  const axis = { gridcolor: line, linecolor: line, zerolinecolor: line, fixedrange: true };
  const defaults = {
    font: { family: font, size, color: muted },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    colorway: classes,
    showlegend: false,
    dragmode: false,
    hoverlabel: { bgcolor: card, bordercolor: line, font: { color: ink, size: size + 1 } },
    xaxis: { ...axis, spikecolor: muted, spikethickness: 1, spikedash: "solid" },
    yaxis: axis,
  };
  return { layout: defaults };
}

/** @param {HTMLElement} element @param {Record<string, any>} layout */
const applyTheme = (element, layout) => ({
  template: buildThemeTemplate(Number.parseFloat(getComputedStyle(element).fontSize)),
  width: element.clientWidth,
  height: element.clientHeight,
  ...layout,
});

export class Chart {
  #isVisible = false;
  #isStale = false;
  #isBusy = false;

  /**
   * @param {HTMLElement} element Of class `chart`, sized by the style sheet.
   * @param {(isReport: boolean) => Figure | null | undefined} getFigure `isReport` is true for a
   *   download, whose legend lists the traces that have a `name`.
   */
  constructor(element, getFigure) {
    this.element = element;
    this.getFigure = getFigure;
    runWhileVisible(element, () => {
      this.#isVisible = true;
      this.#draw();
      return () => {
        this.#isVisible = false;
      };
    });
    const redraw = () => element.childElementCount && this.refresh();
    new ResizeObserver(redraw).observe(element);
    store.watch(["theme"], redraw);
  }

  /** Request a redraw. Redraws are throttled, and deferred while the chart is not visible. */
  refresh() {
    this.#isStale = true;
    this.#draw();
  }

  async #addDownloadMenu() {
    const { element } = this;
    const { createDownloadMenu } = await import("./chart-download.js");
    const title = element.getAttribute("aria-label") ?? "";
    // The children of role `img` are hidden from assistive technology.
    element.setAttribute("role", "figure");
    element.append(createDownloadMenu(this.getFigure, element.dataset.picture ?? "chart", title));
  }

  async #draw() {
    if (this.#isBusy || !this.#isStale || !this.#isVisible) return;
    this.#isBusy = true;
    const plotly = await loadPlotly();
    // Yield until after the next paint, so that Plotly does not delay input feedback.
    await new Promise((resolve) => setTimeout(resolve));
    const startTime = performance.now();
    this.#isStale = false;
    try {
      const { element } = this;
      const figure = element.clientWidth > 10 && element.clientHeight > 10 && this.getFigure(false);
      if (!figure) return;
      await plotly.react(element, figure.traces, applyTheme(element, figure.layout), CONFIG);
      if (!element.querySelector(".chart-download")) await this.#addDownloadMenu();
    } finally {
      setTimeout(
        () => {
          this.#isBusy = false;
          this.#draw();
        },
        Math.min(
          Math.max(THROTTLE_FACTOR * (performance.now() - startTime), MIN_REDRAW_INTERVAL_MS),
          1000,
        ),
      );
    }
  }
}
