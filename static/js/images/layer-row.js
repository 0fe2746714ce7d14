/** One row of the layer stack: settings, output size formula and activations. */

import { createIcon, findElement, h, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { formatCount, getOptionLabel, t } from "../core/text.js";
import { getMaxAbs } from "../drawing/field.js";
import { getLayerLabel } from "./builder.js";
import { editLayer } from "./layer-editor.js";
import { imagesStore, joinNonBreaking } from "./state.js";
import { enableArrowNavigation, getGroupButtonAttributes, ImageTile, resizeList } from "./tile.js";

/** @import { HiddenLayer, Tensor } from "../core/types.js" */
/**
 * @typedef {{below: number[], shape: number[], receptive_field: number | null, parameters: number}}
 *   LayerSizes
 */

const UNITS_PER_ROW = 32;
const MAX_BLOCK_HEIGHT = 46;

/** @param {HiddenLayer} layer */
function formatLayerSettings(layer) {
  const settings = [
    layer.size && `${layer.size} × ${layer.size}`,
    layer.batch_norm && t("images.stack.normalized"),
    layer.activation && getOptionLabel(layer.activation),
    layer.dropout && `${t("fields.layer.dropout.label")} ${layer.dropout}`,
    layer.dropconnect && `${t("fields.layer.dropconnect.label")} ${layer.dropconnect}`,
  ];
  return settings.filter(Boolean).join(", ");
}

/** @param {HiddenLayer} layer @param {LayerSizes} sizes */
function formatSizeFormula({ type, size, stride, padding }, { below, shape }) {
  if (type !== "dense")
    return `⌊(${below[1]} + 2·${padding} − ${size}) / ${stride}⌋ + 1 = ${shape[1]}`;
  const inputs = below.reduce((product, side) => product * side);
  return `(${formatCount(inputs)} + 1) × ${formatCount(shape[0])}`;
}

export class LayerRow {
  /** @type {ImageTile[]} */
  tiles = [];
  shortcut = 0;
  #shortcutLine = h("span", { class: "shortcut-connector", hidden: true });
  #maps = h("div", { class: "maps" });
  #overflowLabel = h("small", { class: "more" });
  #shape = [0];

  /** @param {number} number 0 is the input. */
  constructor(number) {
    this.number = number;
    const onclick = () => editLayer(number - 1, findElement(".about", this.element));
    this.name = h("button", { type: "button", class: "name", onclick });
    const formula = h("span", { class: "sums" });
    const summary = h("div", { class: "about" }, this.name, h("b", { class: "shape" }), formula);
    summary.append(h("span", { class: "counts" }));
    const preview = h(
      "div",
      { class: "layer-preview" },
      this.#maps,
      h("span", { class: "block" }),
      this.#overflowLabel,
    );
    const error = h("p", { class: "notice error", role: "alert" });
    this.element = h("li", {}, summary, preview, error, this.#shortcutLine);
    enableArrowNavigation(this.#maps);
  }

  /**
   * @param {HiddenLayer | null} layer Null for the input.
   * @param {LayerSizes | undefined} sizes Undefined from the first invalid layer onwards.
   * @param {{title?: string, error?: string, side: number}} options `title` makes it read-only.
   */
  renderSummary(layer, sizes, { title, error = "", side }) {
    const findChild = (/** @type {string} */ name) => findElement(`.${name}`, this.element);
    this.name.disabled = Boolean(title);
    this.name.replaceChildren(
      h("b", {}, title ?? (layer && getLayerLabel(layer))),
      h("small", {}, layer && formatLayerSettings(layer)),
      title ? "" : createIcon("pencil"),
    );
    this.shortcut = layer?.shortcut ?? 0;
    this.#shape = sizes?.shape ?? [0];
    setText(findChild("shape"), sizes ? sizes.shape.map(formatCount).join(" × ") : "?");
    setText(findChild("sums"), layer && sizes ? formatSizeFormula(layer, sizes) : "");
    findChild("sums").dataset.help = t(`images.stack.${layer?.size ? "formula" : "dense_formula"}`);
    const counts = [
      sizes?.receptive_field && t("images.stack.field", { size: sizes.receptive_field }),
      layer && sizes && t("images.stack.parameters", { count: sizes.parameters }),
    ];
    setText(findChild("counts"), joinNonBreaking(counts, " · "));
    findChild("counts").dataset.help = t("images.stack.counts_help");
    setText(findChild("notice"), error);
    // The placeholder block shows the layer's proportions when there are no feature maps.
    const [channels, rows] = this.#shape;
    const height = rows ? Math.max(MAX_BLOCK_HEIGHT * Math.min(rows / side, 1) ** 0.6, 3) : 4;
    Object.assign(findChild("block").style, {
      width: `${Math.sqrt(channels) * 1.5}%`,
      height: `${height}px`,
    });
  }

  /** Draw the shortcut connection from its source row. @param {LayerRow[]} rows */
  drawShortcut(rows) {
    const source = this.shortcut ? rows[this.number - this.shortcut] : null;
    const getCentreY = (/** @type {LayerRow} */ { element }) =>
      element.offsetTop + element.offsetHeight / 2;
    this.#shortcutLine.hidden = !source;
    if (source) this.#shortcutLine.style.height = `${getCentreY(this) - getCentreY(source) - 3}px`;
  }

  /**
   * @param {number} tiles
   * @param {"picture" | "maps" | "units"} kind
   * @param {number} visibleCount
   */
  #prepareTiles(tiles, kind, visibleCount) {
    if (this.#maps.dataset.kind !== kind)
      resizeList(this.#maps, this.tiles, 0, () => new ImageTile());
    this.#maps.dataset.kind = kind;
    this.#maps.style.setProperty("--count", String(tiles));
    const hiddenCount = this.#shape[0] - visibleCount;
    setText(this.#overflowLabel, hiddenCount > 0 ? `+${formatCount(hiddenCount)}` : "");
    const createTile = (/** @type {number} */ unit) =>
      kind === "maps" ? this.#createMapTile(unit) : new ImageTile();
    return resizeList(this.#maps, this.tiles, tiles, createTile);
  }

  /** @param {number} unit */
  #createMapTile(unit) {
    const layer = this.number;
    const label = t("images.cell.title", { layer, map: unit + 1 });
    const tile = new ImageTile("button", {
      ...getGroupButtonAttributes(unit),
      "aria-label": label,
    });
    const anchor = tile.element;
    const selectCell = (/** @type {MouseEvent} */ event, /** @type {boolean} */ pinned) => {
      // A keyboard click has no pointer coordinates, so select the centre cell.
      const middle = this.#shape[1] >> 1;
      const position =
        pinned && !event.detail ? { row: middle, column: middle } : tile.getCellAt(event);
      imagesStore.update({ cell: { layer, unit, ...position, anchor, pinned } });
    };
    anchor.onclick = (event) => selectCell(event, true);
    anchor.onpointermove = (event) => {
      if (event.pointerType === "mouse" && !imagesStore.state.cell?.pinned)
        selectCell(event, false);
    };
    anchor.onpointerleave = () =>
      imagesStore.state.cell?.pinned || imagesStore.update({ cell: null });
    return tile;
  }

  /** @param {Tensor} image @param {number} white */
  showImage(image, white) {
    this.#prepareTiles(1, "picture", 1)[0].drawImage(image, white);
  }

  /** @param {Tensor} layer (maps, rows, columns) or (units). */
  showActivations(layer) {
    const [visibleCount] = layer.shape;
    if (layer.shape.length > 1) {
      const scale = getMaxAbs(layer.values);
      for (const [unit, tile] of this.#prepareTiles(visibleCount, "maps", visibleCount).entries())
        tile.drawSigned(sliceTensor(layer, unit), scale);
      return;
    }
    const rows = Math.ceil(visibleCount / UNITS_PER_ROW);
    const shape = [rows, Math.ceil(visibleCount / rows)];
    const values = new Float32Array(rows * shape[1]);
    values.set(layer.values);
    const [tile] = this.#prepareTiles(1, "units", visibleCount);
    tile.drawSigned({ shape, values }).element.style.width = `${shape[1] * 11}px`;
  }
}
