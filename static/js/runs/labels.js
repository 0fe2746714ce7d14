/** Describes kept runs, and the settings in which they differ. */

import { getDatasetLabel } from "../class/common.js";
import { getFieldTextKey } from "../controls/schema.js";
import {
  formatDecimal,
  formatPercent,
  formatSignificant,
  getOptionLabel,
  hasText,
  t,
} from "../core/text.js";

/** @import { KeptRun } from "./state.js" */

const ABSENT = "–";
// The layer fields that the row of sizes already shows.
const SIZE_FIELDS = ["type", "units", "filters"];
// The server replaces these lists by digests.
const DIGEST_PATHS = ["data.inputs", "data.targets", "network.weights"];

/** @param {KeptRun} run */
export const getDataTitle = ({ settings: { data } }) =>
  !data.name && data.extent ? t("runs.drawing") : getDatasetLabel(data.name);

/** @param {string} name A key such as "test_loss". */
export function getScoreLabel(name) {
  return t(`runs.scores.${name}`);
}

/** @param {KeptRun} run @param {string} name A key such as "test_loss". */
export const formatScore = (run, name) =>
  (name.endsWith("loss") ? formatDecimal : formatPercent)(run[/** @type {"test_loss"} */ (name)]);

/** @param {unknown} value @returns {string} */
function formatValue(value) {
  if (Array.isArray(value)) return value.map(formatValue).join(", ");
  if (typeof value === "number") return formatSignificant(value, 10);
  if (typeof value === "boolean") return t(value ? "runs.compare.on" : "runs.compare.off");
  return value == null ? ABSENT : getOptionLabel(String(value));
}

/** Return the text of each setting of `run` by its path. @param {KeptRun} run */
function formatSettings(run) {
  const { hidden, ...network } = run.settings.network;
  const sizes = hidden.map((layer) => layer.units ?? layer.filters ?? getOptionLabel(layer.type));
  /** @type {Record<string, string>} */
  const texts = { "network.hidden": sizes.join(", ") || getOptionLabel("none") };
  /** @param {string} path @param {any} value */
  const addSetting = (path, value) => {
    if (value?.constructor === Object)
      for (const [name, child] of Object.entries(value)) addSetting(`${path}.${name}`, child);
    else texts[path] = value && DIGEST_PATHS.includes(path) ? `#${value}` : formatValue(value);
  };
  for (const field of new Set(hidden.flatMap(Object.keys))) {
    const values = hidden.flatMap((layer) => layer[field] ?? []);
    if (!SIZE_FIELDS.includes(field))
      addSetting(`network.hidden.*.${field}`, new Set(values).size === 1 ? values[0] : values);
  }
  for (const [name, section] of Object.entries({ ...run.settings, network }))
    addSetting(name, section);
  const { name } = run.settings.data;
  // Uploaded tables share one title, so add the end of the table's digest.
  texts["data.name"] = getDataTitle(run) + (/^table_/.test(name) ? ` #${name.slice(-6)}` : "");
  return texts;
}

/** @param {string} path */
function getSettingLabel(path) {
  const key = [`runs.settings.${path}`, `${getFieldTextKey(path)}.label`].find(hasText);
  return key ? t(key) : path;
}

/** Return the settings that differ, with one value for each of `runs`. @param {KeptRun[]} runs */
export function listDifferences(runs) {
  const settings = runs.map(formatSettings);
  return [...new Set(settings.flatMap(Object.keys))]
    .map((path) => ({
      label: getSettingLabel(path),
      values: settings.map((texts) => texts[path]),
    }))
    .filter(({ values }) => new Set(values.filter(Boolean)).size > 1)
    .map(({ label, values }) => ({ label, values: values.map((value) => value ?? ABSENT) }));
}
