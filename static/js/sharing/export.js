/** The Export dialog: downloads of the run and of figures as PNG, and opening a saved run. */

import { ApiError } from "../core/api.js";
import { findElement, findElements, h, runWhileVisible, setText } from "../core/dom.js";
import { downloadBlob, downloadFromServer } from "../core/download.js";
import { session } from "../core/session.js";
import { state } from "../core/store.js";
import { hasText, t } from "../core/text.js";
import { openSavedRun } from "./import.js";
import { captureElement } from "./screenshot.js";

// Charts render only while visible; wait this long after scrolling one into view.
const CHART_REDRAW_DELAY_MS = 600;
const THUMBNAIL_SIZE = 180;

/** @param {HTMLElement} figure @param {string} name */
async function downloadImage(figure, name) {
  const [chartButton] = findElements(":scope > .chart-download [value=png]", figure);
  if (chartButton) return chartButton.click();
  const [{ top, bottom }, previousScrollY] = [figure.getBoundingClientRect(), scrollY];
  if (bottom < 0 || top > innerHeight) {
    figure.scrollIntoView({ block: "center" });
    await new Promise((resolve) => setTimeout(resolve, CHART_REDRAW_DELAY_MS));
  }
  const fileName = `${name}_epoch${state.status?.epoch}.png`;
  const canvas = await captureElement(figure);
  scrollTo(scrollX, previousScrollY);
  canvas.toBlob((png) => png && downloadBlob(png, fileName));
}

/**
 * Downscale with high-quality smoothing, because CSS scaling drops thin lines.
 * @param {HTMLCanvasElement} source
 */
function downscaleCanvas(source) {
  const scale = (THUMBNAIL_SIZE * devicePixelRatio) / Math.max(source.width, source.height);
  const [width, height] = [source.width, source.height].map((dimension) =>
    Math.ceil(dimension * scale),
  );
  const scaledCanvas = h("canvas", { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (scaledCanvas.getContext("2d"));
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, width, height);
  return scaledCanvas;
}

/** @param {HTMLElement} figure */
async function createImageButton(figure) {
  const name = figure.dataset.picture ?? figure.id;
  const key = `sharing.pictures.${name}`;
  const heading = figure.closest("section")?.querySelector("h2, h3")?.textContent;
  const label = hasText(key)
    ? t(key)
    : (figure.closest("[data-tab]")?.getAttribute("data-tab") ?? heading ?? name);
  const onclick = () => downloadImage(figure, name);
  const thumbnail = downscaleCanvas(await captureElement(figure));
  return h("button", { type: "button", onclick }, thumbnail, h("span", {}, label));
}

/** @param {HTMLElement} dialog */
export default function mount(dialog) {
  const errorNotice = findElement(".notice", dialog);

  /** @param {HTMLElement} button @param {() => Promise<unknown>} action */
  async function runAction(button, action) {
    if (button.hasAttribute("aria-busy")) return;
    setText(errorNotice, "");
    button.setAttribute("aria-busy", "true");
    try {
      await action();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setText(errorNotice, error.reason);
      errorNotice.scrollIntoView({ block: "nearest" });
    } finally {
      button.removeAttribute("aria-busy");
    }
  }

  for (const button of findElements("[data-format]", dialog)) {
    const download = () =>
      downloadFromServer(`${session.path}/export?format=${button.dataset.format}`);
    button.addEventListener("click", () => runAction(button, download));
  }

  const [openButton, fileInput] = [
    findElement(".open", dialog),
    findElement("[type=file]", dialog, HTMLInputElement),
  ];
  openButton.addEventListener("click", () => fileInput.click());
  fileInput.addEventListener("change", () =>
    runAction(openButton, async () => {
      const [file] = fileInput.files ?? [];
      fileInput.value = "";
      await openSavedRun(file);
      dialog.closest("dialog")?.close();
    }),
  );

  async function renderImageButtons() {
    const figures = findElements("[data-picture], [data-tab]:not(:has([data-picture]))").filter(
      (figure) => figure.clientHeight && figure.childElementCount,
    );
    findElement(".pictures", dialog).replaceChildren(
      ...(await Promise.all(figures.map(createImageButton))),
    );
  }
  runWhileVisible(dialog, () => {
    setText(errorNotice, "");
    renderImageButtons();
  });
}
