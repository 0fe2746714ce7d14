/** Renders a DOM subtree (canvases, SVG, charts and text) to a single canvas. */

import { findElements, h } from "../core/dom.js";
import { repaintCanvas } from "../drawing/canvas.js";

const SCALE = 2;
const MARGIN = 12;
const LEGEND_SELECTOR = ":scope > .legend, :scope > .scores table";
const SKIPPED_SELECTOR =
  ".icon, .mini, .chip, .link, input, select, .visually-hidden, .hoverlayer, .chart-download, .surface > :not(canvas)";
// An SVG loaded as an image has no access to the style sheet, so these properties are inlined.
const SVG_STYLES = (
  "fill fill-opacity stroke stroke-width stroke-opacity stroke-dasharray stroke-linecap " +
  "opacity font-family font-size font-style font-weight text-anchor dominant-baseline display"
).split(" ");

/** @param {SVGSVGElement} svg @param {DOMRect} box */
async function convertSvgToImage(svg, { width, height }) {
  const copy = /** @type {SVGSVGElement} */ (svg.cloneNode(true));
  const copies = /** @type {SVGElement[]} */ ([copy, ...copy.querySelectorAll("*")]);
  [svg, ...svg.querySelectorAll("*")].forEach((original, index) => {
    const style = getComputedStyle(original);
    for (const name of SVG_STYLES)
      copies[index].style.setProperty(name, style.getPropertyValue(name));
  });
  copy.setAttribute("width", String(width));
  copy.setAttribute("height", String(height));
  const source = encodeURIComponent(new XMLSerializer().serializeToString(copy));
  const image = h("img", { src: `data:image/svg+xml,${source}` });
  await image.decode();
  return image;
}

/** @param {CanvasRenderingContext2D} context @param {CSSStyleDeclaration} style */
function applyTextStyle(context, style) {
  context.font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
  context.fillStyle = style.color;
}

/**
 * Paint each character at its DOM position, to preserve line breaks.
 * @param {CanvasRenderingContext2D} context
 * @param {Text} text
 * @param {CSSStyleDeclaration} style
 */
function paintText(context, text, style) {
  applyTextStyle(context, style);
  const range = document.createRange();
  for (const { 0: character, index } of text.data.matchAll(/\S/gu)) {
    range.setStart(text, index);
    range.setEnd(text, index + character.length);
    const { left, top } = range.getBoundingClientRect();
    const glyph = style.textTransform === "uppercase" ? character.toUpperCase() : character;
    context.fillText(glyph, left, top + context.measureText(glyph).fontBoundingBoxAscent);
  }
}

/**
 * Paint an input's value, so that an exported prediction includes its input row.
 * @param {CanvasRenderingContext2D} context
 * @param {Element} control
 */
function paintValue(context, control) {
  const [{ left, top, height }, style] = [
    control.getBoundingClientRect(),
    getComputedStyle(control),
  ];
  applyTextStyle(context, style);
  const { value } = /** @type {HTMLInputElement} */ (control);
  context.fillText(value || "–", left, top + height / 2);
}

/**
 * Paint the `::before` line sample that identifies a curve in the legend.
 * @param {CanvasRenderingContext2D} context
 * @param {Element} element
 */
function paintLegendKey(context, element) {
  if (!element.matches(".scores th[scope=col]")) return;
  const [keyStyle, textRange] = [getComputedStyle(element, "::before"), document.createRange()];
  textRange.selectNodeContents(element);
  const { left, top, height } = textRange.getBoundingClientRect();
  const end = left - Number.parseFloat(keyStyle.marginRight);
  context.strokeStyle = keyStyle.borderTopColor;
  context.lineWidth = 2;
  context.setLineDash(keyStyle.borderTopStyle === "solid" ? [] : [2, 2]);
  context.stroke(new Path2D(`M${end} ${top + height / 2}h-${Number.parseFloat(keyStyle.width)}`));
}

/**
 * Paint `element` and its descendants in viewport coordinates.
 * @param {CanvasRenderingContext2D} context
 * @param {Element} element
 */
async function paintElement(context, element) {
  const [box, style] = [element.getBoundingClientRect(), getComputedStyle(element)];
  if (element.matches(".predict :is(input, select)")) paintValue(context, element);
  if (
    element.matches(SKIPPED_SELECTOR) ||
    style.display === "none" ||
    style.visibility === "hidden"
  )
    return;
  const bounds = /** @type {const} */ ([box.left, box.top, box.width, box.height]);
  context.save();
  context.globalAlpha *= Number(style.opacity);
  context.imageSmoothingEnabled = style.imageRendering === "auto";
  context.fillStyle = style.backgroundColor;
  context.beginPath();
  context.roundRect(...bounds, Number.parseFloat(style.borderTopLeftRadius));
  context.fill();
  paintLegendKey(context, element);
  if (style.overflow === "hidden") context.clip();
  if (element instanceof HTMLCanvasElement) {
    repaintCanvas(element, SCALE);
    if (element.width && element.height) context.drawImage(element, ...bounds);
    repaintCanvas(element);
  } else if (element instanceof SVGSVGElement) {
    if (box.width && box.height)
      context.drawImage(await convertSvgToImage(element, box), ...bounds);
  } else {
    for (const child of [...element.childNodes]) {
      if (child instanceof Text) paintText(context, child, style);
      else if (child instanceof Element) await paintElement(context, child);
    }
  }
  context.restore();
}

/** Render `element` and its sibling legends to a new canvas. @param {HTMLElement} element */
export async function captureElement(element) {
  const regions = [element, ...findElements(LEGEND_SELECTOR, element.parentElement ?? element)];
  const boxes = regions.map((region) => region.getBoundingClientRect()).filter((box) => box.height);
  const left = Math.min(...boxes.map((box) => box.left));
  const top = Math.min(...boxes.map((box) => box.top));
  const width = Math.max(...boxes.map((box) => box.right)) - left;
  const height = Math.max(...boxes.map((box) => box.bottom)) - top;
  const [canvasWidth, canvasHeight] = [width, height].map((dimension) =>
    Math.round((dimension + 2 * MARGIN) * SCALE),
  );
  const canvas = h("canvas", { width: canvasWidth, height: canvasHeight });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = getComputedStyle(element).getPropertyValue("--card");
  context.fillRect(0, 0, canvasWidth, canvasHeight);
  context.scale(SCALE, SCALE);
  context.translate(MARGIN - left, MARGIN - top);
  for (const region of regions) await paintElement(context, region);
  return canvas;
}
