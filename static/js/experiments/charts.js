/** Plotly figures: final score distribution, learning curves and learning rate sweep. */

import { formatDecimal, formatSignificant, t } from "../core/text.js";
import { getClassColour, getPalette } from "../drawing/palette.js";
import { escapeHtml } from "../drawing/plotly.js";
import { getFieldLabel, getVariantLabel } from "./labels.js";
import { LEARNING_RATE_PATH } from "./state.js";

/** @import { ExperimentReport } from "./state.js" */

const MARGIN = { l: 54, r: 12, t: 8, b: 40 };
const MAX_BANDS = 8;
// Lower bound for losses, because 0 cannot be plotted on a logarithmic axis.
const MIN_LOSS = 1e-12;
/** Marker symbol by verdict, for charts with several sweeps. @type {Record<string, string>} */
const VERDICT_SYMBOLS = { too_slow: "circle-open", best: "star", unstable: "x", divergent: "x" };
const LOGARITHMIC = { type: "log", exponentformat: "power", minorloglabels: "complete" };

/** @param {number | null} value */
const clampLoss = (value) => (value === null ? null : Math.max(value, MIN_LOSS));

/** @param {string} text */
const buildAxisTitle = (text) => ({ title: { text, standoff: 6 }, automargin: true });

/** @param {string} score */
const getScoreLabel = (score) => t(`experiments.scores.${score}`);

/**
 * Build a logarithmic axis for `losses`, capped at 1000 times the initial loss.
 * @param {ExperimentReport} report @param {(number | null)[]} losses
 */
function buildLossAxis({ groups }, losses) {
  const initialLoss = Math.max(...groups.map((group) => group.starting_loss ?? 0), MIN_LOSS);
  const validLosses = losses.flatMap((loss) => clampLoss(loss) ?? []);
  const low = Math.log10(Math.min(...validLosses, initialLoss));
  const high = Math.log10(Math.min(Math.max(...validLosses, initialLoss), initialLoss * 1000));
  const padding = (high - low) * 0.06 + 0.02;
  return {
    ...LOGARITHMIC,
    range: [low - padding, high + padding],
    ...(high - low > 1.5 && { dtick: 1 }),
  };
}

/** @param {any[]} x @param {import("./state.js").Quartiles} quartiles @param {string} colour */
function buildQuartileBand(x, { low, high }, colour) {
  const validIndices = x.flatMap((_, index) =>
    low[index] === null || high[index] === null ? [] : index,
  );
  const reversedIndices = validIndices.slice().reverse();
  return {
    x: [...validIndices, ...reversedIndices].map((index) => x[index]),
    y: [
      ...validIndices.map((index) => low[index]),
      ...reversedIndices.map((index) => high[index]),
    ].map(clampLoss),
    mode: "none",
    fill: "toself",
    fillcolor: colour,
    opacity: 0.16,
    hoverinfo: "skip",
    showlegend: false,
  };
}

/**
 * Return the runs whose `score` is not null, each with its index.
 * @param {ExperimentReport} report
 * @param {string} score
 */
const getScoredRuns = ({ runs }, score) =>
  runs.flatMap((run, index) => (run[score] === null ? [] : { ...run, index }));

/** Build the trace options for clickable run markers. @param {any[]} runs @param {string} score */
const buildRunMarkers = (runs, score) => ({
  mode: "markers",
  customdata: runs.map((run) => run.index),
  text: runs.map((run) => `${t("fields.seed.label")} ${run.seed}: ${formatDecimal(run[score])}`),
  hoverinfo: "text",
  showlegend: false,
});

/** @param {ExperimentReport} report @param {string} score */
export function buildDistributionFigure(report, score) {
  const runs = getScoredRuns(report, score).filter((run) => run.state !== "diverged");
  const isLoss = score.endsWith("loss");
  const losses = runs.map((run) => run[score]);
  const { accent, danger, faint } = getPalette();
  const outcomes = [
    { succeeded: true, name: t("experiments.states.succeeded"), color: accent, symbol: "circle" },
    { succeeded: false, name: t("experiments.states.fell_short"), color: danger, symbol: "x" },
    { succeeded: null, name: t("charts.unfinished"), color: faint, symbol: "circle" },
  ];
  const traces = outcomes.map(({ succeeded, name, color, symbol }) => {
    const matchingRuns = runs.filter((run) => run.succeeded === succeeded);
    return {
      ...buildRunMarkers(matchingRuns, score),
      x: matchingRuns.map((run) => (isLoss ? clampLoss(run[score]) : run[score])),
      // Golden-ratio jitter spreads the markers evenly and deterministically.
      y: matchingRuns.map((run) => run.group + (((run.index * 0.618) % 1) - 0.5) * 0.7),
      name,
      showlegend: true,
      marker: { size: report.groups.length > 1 ? 6 : 8, opacity: 0.7, color, symbol },
    };
  });
  return {
    traces,
    axisTitles: {
      yaxis: Object.keys(report.vary).map(getFieldLabel).join(" × ") || t("charts.runs"),
    },
    layout: {
      margin: { ...MARGIN, l: 12 },
      xaxis: {
        ...(isLoss ? buildLossAxis(report, losses) : { tickformat: ".0%" }),
        ...buildAxisTitle(getScoreLabel(score)),
      },
      yaxis: {
        range: [report.groups.length - 0.5, -0.5],
        tickvals: report.groups.map((_, index) => index),
        ticktext: report.groups.map((group) => escapeHtml(getVariantLabel(group.values))),
        automargin: true,
        showgrid: false,
        zeroline: false,
      },
    },
  };
}

/**
 * @param {ExperimentReport} report
 * @param {any} curves
 * @param {string} score
 * @param {string} xAxis
 */
export function buildLearningCurveFigure(report, curves, score, xAxis) {
  /** @type {any[]} */
  const groups = curves.groups;
  const isLoss = score.endsWith("loss");
  const traces = groups.flatMap((group, index) => {
    const x = xAxis === "epoch" ? curves.epoch : group.updates;
    const colour = groups.length > 1 ? getClassColour(index) : getPalette().accent;
    const dash = ["solid", "dash", "dot"][Math.floor(index / MAX_BANDS) % 3];
    const median = {
      x,
      y: group[score].median.map(clampLoss),
      name: escapeHtml(getVariantLabel(group.values)) || t("charts.median"),
      legendgroup: String(index),
      mode: "lines",
      line: { color: colour, width: 2.2, dash },
      hovertemplate: isLoss ? "%{y:.3g}" : "%{y:.1%}",
    };
    if (groups.length > MAX_BANDS) return median;
    return [{ ...buildQuartileBand(x, group[score], colour), legendgroup: String(index) }, median];
  });
  const losses = groups.flatMap((group) => [...group[score].low, ...group[score].high]);
  const maxX = Math.max(
    ...(xAxis === "epoch" ? curves.epoch : groups.map((group) => group.updates.at(-1))),
  );
  return {
    traces,
    layout: {
      margin: MARGIN,
      hovermode: groups.length > MAX_BANDS ? "closest" : "x unified",
      showlegend: groups.length > 1,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", font: { size: 12 } },
      xaxis: { range: [0, maxX], ...buildAxisTitle(t(`experiments.against.${xAxis}`)) },
      yaxis: {
        ...(isLoss ? buildLossAxis(report, losses) : { tickformat: ".0%" }),
        ...buildAxisTitle(getScoreLabel(score)),
      },
    },
  };
}

/**
 * Build shaded regions and labels for the verdicts of one sweep.
 * @param {any[]} groups Sorted by learning rate.
 */
function buildVerdictRegions(groups) {
  const logRates = groups.map((group) => Math.log10(group.values[LEARNING_RATE_PATH]));
  const getBoundary = (/** @type {number} */ index) =>
    ((logRates[index - 1] ?? logRates[0] - 0.5) + (logRates[index] ?? logRates[index - 1] + 0.5)) /
    2;
  const { muted, danger, accent } = getPalette();
  const colours = { too_slow: muted, best: accent, unstable: getClassColour(0), divergent: danger };
  const zones = Object.entries(colours).flatMap(([verdict, colour]) => {
    const indices = groups.flatMap((group, index) => (group.verdict === verdict ? index : []));
    return indices.length ? { verdict, colour, indices } : [];
  });
  return {
    shapes: zones.flatMap(({ colour, indices }) =>
      indices.map((index) => ({
        type: "rect",
        yref: "paper",
        x0: 10 ** getBoundary(index),
        x1: 10 ** getBoundary(index + 1),
        y0: 0,
        y1: 1,
        fillcolor: colour,
        opacity: 0.1,
        line: { width: 0 },
        layer: "below",
      })),
    ),
    annotations: zones.map(({ verdict, colour, indices }) => ({
      text: t(`experiments.verdicts.${verdict}`),
      x: (getBoundary(indices[0]) + getBoundary(indices[indices.length - 1] + 1)) / 2,
      yref: "paper",
      y: verdict === "best" || verdict === "too_slow" ? 1 : 0,
      yanchor: "bottom",
      showarrow: false,
      font: { color: colour, size: 12 },
    })),
  };
}

/** @param {ExperimentReport} report @param {string} score */
export function buildSweepFigure(report, score) {
  /** @type {Map<string, any[]>} */
  const sweeps = new Map();
  for (const group of report.groups
    .slice()
    .sort((a, b) => a.values[LEARNING_RATE_PATH] - b.values[LEARNING_RATE_PATH])) {
    const { [LEARNING_RATE_PATH]: _, ...others } = group.values;
    const name = escapeHtml(getVariantLabel(others)) || t("charts.median");
    sweeps.set(name, [...(sweeps.get(name) ?? []), group]);
  }
  const isLoss = score.endsWith("loss");
  const runs = getScoredRuns(report, score);
  const finite = runs.filter((run) => run.state !== "diverged").map((run) => run[score]);
  const axis = isLoss ? buildLossAxis(report, finite) : { tickformat: ".0%", range: [-0.04, 1.04] };
  const maxPlottedValue = isLoss
    ? 10 ** (axis.range[1] - 0.03 * (axis.range[1] - axis.range[0]))
    : 0;
  const isOffScale = (/** @type {any} */ run) =>
    run.state === "diverged" || (isLoss && run[score] > maxPlottedValue);
  const traces = [...sweeps].flatMap(([name, groups], index) => {
    const colour = sweeps.size > 1 ? getClassColour(index) : getPalette().accent;
    const x = groups.map((group) => group.values[LEARNING_RATE_PATH]);
    const [low, median, high] = ["low", "median", "high"].map((level) =>
      groups.map((group) => group[score][level]),
    );
    const sweepRuns = runs.filter((run) => groups.includes(report.groups[run.group]));
    const offScaleColour = sweeps.size > 1 ? colour : getPalette().danger;
    const symbols = groups.map(({ verdict }) => VERDICT_SYMBOLS[verdict] ?? "circle");
    return [
      buildQuartileBand(x, { low, median, high }, colour),
      {
        x,
        y: median.map(clampLoss),
        name,
        mode: sweeps.size > 1 ? "lines+markers" : "lines",
        marker: { symbol: symbols, size: 11 },
        line: { color: colour, width: 2.2 },
        hoverinfo: "skip",
      },
      {
        ...buildRunMarkers(sweepRuns, score),
        x: sweepRuns.map((run) => report.groups[run.group].values[LEARNING_RATE_PATH]),
        y: sweepRuns.map((run) => (isOffScale(run) ? maxPlottedValue : clampLoss(run[score]))),
        marker: {
          size: sweepRuns.map((run) => (isOffScale(run) ? 10 : 5)),
          opacity: 0.55,
          color: sweepRuns.map((run) => (isOffScale(run) ? offScaleColour : colour)),
          symbol: sweepRuns.map((run) => (isOffScale(run) ? "x" : "circle")),
        },
      },
    ];
  });
  const [first] = sweeps.values();
  const rates = first.map((group) => group.values[LEARNING_RATE_PATH]);
  return {
    traces,
    layout: {
      margin: { ...MARGIN, t: 24 },
      showlegend: sweeps.size > 1,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", font: { size: 12 } },
      xaxis: {
        type: "log",
        range: [Math.log10(rates[0]) - 0.25, Math.log10(rates[rates.length - 1]) + 0.25],
        tickvals: rates,
        ticktext: rates.map((rate) => formatSignificant(rate)),
        showgrid: false,
        ...buildAxisTitle(getFieldLabel(LEARNING_RATE_PATH)),
      },
      yaxis: { ...axis, ...buildAxisTitle(getScoreLabel(score)) },
      ...(sweeps.size === 1 ? buildVerdictRegions(first) : { shapes: [], annotations: [] }),
    },
  };
}
