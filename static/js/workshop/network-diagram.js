/** A threshold network as a diagram, and its units as inequalities. */

import { h } from "../core/dom.js";
import { formatSignificant } from "../core/text.js";
import { createSvgElement, setAttributes } from "./plane.js";

/** @import { ThresholdUnit } from "./common.js" */

const [WIDTH, TOP_MARGIN, ROW_HEIGHT, MIN_ROWS, MAX_ROWS] = [330, 8, 52, 3, 7];
const SUBSCRIPT_DIGITS = "₀₁₂₃₄₅₆₇₈₉";

/**
 * Format a one-based subscripted symbol: index 0 gives "h₁".
 * @param {string} letter
 * @param {number} index
 */
export const formatSubscripted = (letter, index) =>
  letter + String(index + 1).replace(/\d/g, (digit) => SUBSCRIPT_DIGITS[Number(digit)]);

/** @param {number} value */
const formatRounded = (value, decimals = 2) =>
  formatSignificant(Number(value.toFixed(decimals)), 7);

/**
 * Format a unit as "x₁ − 0.5 x₂ ≥ 1".
 * @param {ThresholdUnit} unit
 * @param {string} letter Symbol of its inputs.
 */
export function formatInequality({ weights, threshold }, letter, decimals = 2) {
  const terms = weights.map((weight, index) => {
    const size = formatRounded(Math.abs(weight), decimals);
    return `${weight < 0 ? "−" : "+"} ${size === "1" ? "" : `${size} `}${formatSubscripted(letter, index)}`;
  });
  return `${terms.join(" ").replace(/^\+ /, "").replace(/^− /, "−")} ≥ ${formatRounded(threshold, decimals)}`;
}

/** @param {string} name @param {string} colour */
export const renderUnitBadge = (name, colour) =>
  h("b", { class: "unit", style: `--unit-colour: ${colour}` }, name);

/**
 * Each unit shows its threshold, and each edge its weight's sign and size.
 * @param {Element} element
 * @param {ThresholdUnit[][]} layers
 * @param {number[][] | null} activations The inputs and each layer's outputs for one row.
 * @param {(index: number) => string} [getColour] Returns a hidden unit's colour.
 */
export function renderNetworkDiagram(
  element,
  layers,
  activations,
  getColour = () => "var(--faint)",
) {
  const sizes = [layers[0][0].weights.length, ...layers.map((units) => units.length)];
  const height = ROW_HEIGHT * Math.min(Math.max(...sizes, MIN_ROWS), MAX_ROWS);
  const getSpacing = (/** @type {number} */ layer) =>
    Math.min(height / sizes[layer], 1.6 * ROW_HEIGHT);
  const getPosition = (/** @type {number} */ layer, /** @type {number} */ index) => [
    24 + ((WIDTH - 68) * layer) / layers.length,
    TOP_MARGIN + height / 2 + getSpacing(layer) * (index - (sizes[layer] - 1) / 2),
  ];
  const edges = layers.flatMap((units, sourceLayer) =>
    units.flatMap(({ weights }, index) =>
      weights.map((weight, source) => {
        const [[x1, y1], [x2, y2]] = [
          getPosition(sourceLayer, source),
          getPosition(sourceLayer + 1, index),
        ];
        const middle = (x1 + x2) / 2;
        return createSvgElement("path", {
          d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`,
          class: weight < 0 ? "edge negative" : "edge",
          "stroke-width": Math.min(Math.abs(weight) * 1.8, 5),
          opacity: activations && !activations[sourceLayer][source] ? 0.22 : 0.85,
        });
      }),
    ),
  );
  const nodes = sizes.flatMap((size, layer) =>
    Array.from({ length: size }, (_, index) => {
      const isFirstHidden = layer === 1 && layers.length > 1;
      const halfHeight = Math.min(getSpacing(layer) / 2 - 2, 15);
      const halfWidth = layer ? 27 : halfHeight;
      const label = layer
        ? `≥ ${formatRounded(layers[layer - 1][index].threshold)}`
        : formatSubscripted("x", index);
      return createSvgElement(
        "g",
        {
          transform: `translate(${getPosition(layer, index)})`,
          class: activations?.[layer][index] ? "node firing" : "node",
          style: `--unit-colour: ${isFirstHidden ? getColour(index) : "var(--faint)"}`,
        },
        createSvgElement("rect", {
          x: -halfWidth,
          y: -halfHeight,
          width: 2 * halfWidth,
          height: 2 * halfHeight,
          rx: halfHeight,
        }),
        createSvgElement("text", {}, label),
      );
    }),
  );
  const name = createSvgElement(
    "text",
    { x: WIDTH - 7, y: TOP_MARGIN + height / 2, class: "axis" },
    "y",
  );
  setAttributes(element, { viewBox: `0 0 ${WIDTH} ${height + 2 * TOP_MARGIN}` });
  element.replaceChildren(...edges, ...nodes, name);
}

/**
 * Return the inputs and each layer's outputs for `row` of the `truth_table` view.
 * @param {any} table
 * @param {number} row
 */
export const getRowActivations = ({ inputs, layers }, row) => [
  inputs[row],
  ...layers.map((/** @type {{a: number[][]}} */ layer) => layer.a[row]),
];
