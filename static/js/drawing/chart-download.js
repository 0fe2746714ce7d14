/** Downloads a Plotly figure as SVG or PNG in report style: white, large, titled, with a legend. */

import { createIcon, findClosest, findElements, h } from "../core/dom.js";
import { downloadUrl } from "../core/download.js";
import { t } from "../core/text.js";
import { getPalette, runWithLightPalette } from "./palette.js";
import { buildThemeTemplate, escapeHtml, loadPlotly } from "./plotly.js";

/** @import { Figure } from "./plotly.js" */

const [WIDTH, HEIGHT, FONT_SIZE] = [1000, 620, 16];
// 3000 pixels is 300 dpi at a width of 25 cm.
const PNG_SCALE = 3;

addEventListener("pointerdown", (event) => {
  for (const menu of findElements(".chart-download[open]"))
    if (menu !== findClosest(event, ".chart-download")) menu.removeAttribute("open");
});

/** List each named trace once in the legend. @param {any[]} traces */
function addLegendEntries(traces) {
  const listedNames = new Set([undefined]);
  return traces.map((trace) => {
    const showlegend = trace.showlegend !== false && !listedNames.has(trace.name);
    if (showlegend) listedNames.add(trace.name);
    return { ...trace, showlegend };
  });
}

/** @param {Figure} figure @param {string} defaultTitle */
function buildReportFigure({ traces, layout, axisTitles = {}, title }, defaultTitle) {
  const { ink, card } = getPalette();
  const template = buildThemeTemplate(FONT_SIZE);
  const axes = Object.keys({ xaxis: {}, yaxis: {}, ...layout })
    .filter((name) => /^[xy]axis\d*$/.test(name))
    .map((name) => {
      const text = axisTitles[name] ?? layout[name]?.title?.text;
      return [name, { ...layout[name], title: { text, standoff: 12 }, automargin: true }];
    });
  return {
    data: addLegendEntries(traces),
    layout: {
      ...layout,
      ...(!layout.scene && Object.fromEntries(axes)),
      template,
      font: { color: ink },
      paper_bgcolor: card,
      title: { text: escapeHtml(title ?? defaultTitle) },
      margin: { l: 100, r: 40, t: 70, b: 70 },
      showlegend: true,
      // A colour bar occupies the right margin.
      legend: traces.some((trace) => trace.colorbar) ? { orientation: "h", y: -0.16 } : {},
    },
  };
}

/**
 * Create a menu with one download button per image format.
 * @param {(isReport: boolean) => Figure | null | undefined} getFigure
 * @param {string} fileStem
 * @param {string} defaultTitle Used if the figure has no `title`.
 */
export function createDownloadMenu(getFigure, fileStem, defaultTitle = "") {
  const downloadChart = async (/** @type {string} */ format) => {
    menu.open = false;
    const plotly = await loadPlotly();
    const reportFigure = runWithLightPalette(() => {
      const figure = getFigure(true);
      return figure && buildReportFigure(figure, defaultTitle);
    });
    if (!reportFigure) return;
    const scale = format === "png" ? PNG_SCALE : 1;
    const url = await plotly.toImage(reportFigure, { format, width: WIDTH, height: HEIGHT, scale });
    downloadUrl(url, `${fileStem}.${format}`);
  };
  const label = t("charts.download");
  const menu = h(
    "details",
    { class: "chart-download" },
    h("summary", { "aria-label": label, "data-help": label }, createIcon("download")),
    ...["svg", "png"].map((format) =>
      h(
        "button",
        { type: "button", class: "chip", value: format, onclick: () => downloadChart(format) },
        format.toUpperCase(),
      ),
    ),
  );
  return menu;
}

/**
 * Add a download menu to a chart that is drawn on `canvas`. `getFigure` returns the same data.
 * @param {HTMLElement} canvas
 * @param {() => Figure | null} getFigure
 * @param {string} fileStem
 */
export function addCanvasDownloadMenu(canvas, getFigure, fileStem) {
  const menu = createDownloadMenu(getFigure, fileStem, canvas.getAttribute("aria-label") ?? "");
  canvas.before(h("div", { class: "chart-download-anchor" }, menu));
}
