/** Plotly figures of the loss landscape. z is log10(loss), to resolve differences near minima. */

import { formatSignificant, t } from "../core/text.js";
import { blendColours, getPalette } from "../drawing/palette.js";

/**
 * @typedef {{x: number[], y: number[], loss: (number | null)[][], variance_shown: number | null,
 *   rows: number,
 *   moved_most: import("./weight-picker.js").WeightIndex[],
 *   path: {epochs: number[], x: number[], y: number[], loss: (number | null)[]}}} Landscape
 */

const MIN_LOSS = 1e-9;
const CONTOUR_LEVELS = 14;

const toLogLoss = (/** @type {number | null} */ loss) =>
  loss === null ? null : Math.log10(Math.max(loss, MIN_LOSS));

/**
 * Return the z grid, range, colour scale and loss ticks shared by both figures.
 * @param {Landscape} landscape
 */
function buildSurfaceData({ x, y, loss }) {
  const z = loss.map((row) => row.map(toLogLoss));
  const definedValues = z.flat().filter((value) => value !== null);
  const low = Math.min(...definedValues);
  const high = Math.max(...definedValues, low + 0.01);
  const tickvals = [0.05, 0.35, 0.65, 0.95].map((fraction) => low + fraction * (high - low));
  const digits = high - low > 0.3 ? 2 : 3;
  const ticktext = tickvals.map((power) =>
    Math.abs(power) > 4 ? (10 ** power).toExponential(0) : formatSignificant(10 ** power, digits),
  );
  const colorscale = [0, 0.15, 0.4, 1].map((fraction) => [
    fraction,
    blendColours(getPalette().neutral, getPalette().accent, 0.85 * (1 - fraction) ** 2.2),
  ]);
  return { surface: { x, y, z, colorscale }, low, high, ticks: { tickvals, ticktext } };
}

/**
 * Return traces for the optimization path and its start and end points.
 * @param {Landscape} landscape
 * @param {boolean} is3d
 */
function buildPathTraces({ path }, is3d) {
  const { ink, card, negative } = getPalette();
  const lastIndex = path.epochs.length - 1;
  const buildTrace = (/** @type {number[]} */ indices) => ({
    type: is3d ? "scatter3d" : "scatter",
    x: indices.map((index) => path.x[index]),
    y: indices.map((index) => path.y[index]),
    ...(is3d && { z: indices.map((index) => toLogLoss(path.loss[index])) }),
    hovertext: indices.map(
      (index) => `${t("page.epoch")} ${formatSignificant(path.epochs[index], 7)}`,
    ),
    hoverinfo: "text",
  });
  const size = is3d ? 5 : 10;
  const buildEndpointTrace = (/** @type {number} */ index, /** @type {string} */ name) => ({
    ...buildTrace([index]),
    mode: "markers+text",
    text: t(`drawer.landscape.${name}`),
    textposition: "top center",
    textfont: { color: ink, shadow: is3d ? undefined : "auto" },
    marker: { size, color: name === "now" ? negative : card, line: { color: ink, width: 1.5 } },
  });
  const line = {
    ...buildTrace([...path.epochs.keys()]),
    name: t("charts.path"),
    mode: "lines",
    line: { color: negative, width: is3d ? 6 : 2.5 },
  };
  return lastIndex
    ? [line, buildEndpointTrace(0, "start"), buildEndpointTrace(lastIndex, "now")]
    : [buildEndpointTrace(lastIndex, "now")];
}

/** @param {Landscape} landscape @param {string[]} titles The x and y axis titles. */
export function buildContourFigure(landscape, titles) {
  const { surface, low, high, ticks } = buildSurfaceData(landscape);
  const [xaxis, yaxis] = [landscape.x, landscape.y].map((line, axis) => ({
    title: { text: titles[axis], standoff: 4 },
    range: [line[0], line.at(-1)],
    showgrid: false,
    zeroline: false,
  }));
  const trace = {
    ...surface,
    type: "contour",
    autocontour: false,
    contours: { start: low, end: high, size: (high - low) / CONTOUR_LEVELS },
    line: { color: blendColours(getPalette().card, getPalette().accent, 0.55), width: 0.6 },
    colorbar: { ...ticks, title: { text: t("page.loss") }, thickness: 8, outlinewidth: 0, ypad: 0 },
    customdata: landscape.loss,
    hovertemplate: `${t("page.loss")} %{customdata:.3g}<extra></extra>`,
  };
  return {
    traces: [trace, ...buildPathTraces(landscape, false)],
    layout: { margin: { l: 46, r: 8, t: 4, b: 36 }, xaxis, yaxis },
  };
}

/** @param {Landscape} landscape @param {string[]} titles The x and y axis titles. */
export function buildSurfaceFigure(landscape, titles) {
  const { surface, ticks } = buildSurfaceData(landscape);
  const buildAxis = (/** @type {string} */ text) => ({
    title: { text },
    gridcolor: getPalette().line,
    zeroline: false,
    showspikes: false,
    nticks: 5,
  });
  const trace = {
    ...surface,
    type: "surface",
    showscale: false,
    opacity: 0.9,
    lighting: { ambient: 0.9, diffuse: 0.25, specular: 0 },
    contours: {
      x: { show: true, color: getPalette().faint, highlight: false },
      y: { show: true, color: getPalette().faint, highlight: false },
      z: { highlight: false },
    },
    hoverinfo: "skip",
  };
  return {
    traces: [trace, ...buildPathTraces(landscape, true)],
    layout: {
      margin: { l: 0, r: 0, t: 0, b: 0 },
      scene: {
        // A constant `uirevision` preserves the user's camera angle across redraws.
        uirevision: "landscape",
        dragmode: "turntable",
        aspectratio: { x: 1.5, y: 1.2, z: 0.65 },
        camera: { eye: { x: 0.7, y: -1.65, z: 0.7 }, center: { x: 0, y: 0, z: -0.3 } },
        xaxis: buildAxis(titles[0]),
        yaxis: buildAxis(titles[1]),
        zaxis: { ...buildAxis(t("page.loss")), ...ticks },
      },
    },
  };
}
