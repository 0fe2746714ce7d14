/** Access to the spec and its JSON schema by dotted path, such as "network.hidden.0.units". */

import { bootData } from "../core/boot.js";

/**
 * @typedef {{type?: string, enum?: string[], const?: string, minimum?: number, maximum?: number,
 *   exclusiveMinimum?: number, exclusiveMaximum?: number, maxItems?: number, default?: any,
 *   items?: any, properties?: Record<string, any>}} Schema
 */

/**
 * Resolve `$ref` and flatten `anyOf` and `oneOf` into a list of variants.
 * @param {any} node
 * @returns {Schema[]}
 */
function getVariants(node) {
  if (node.$ref) return getVariants(bootData.schema.$defs[node.$ref.split("/").pop()]);
  return (node.anyOf ?? node.oneOf)?.flatMap(getVariants) ?? [node];
}

/**
 * Return the schema variants of the field at `path`; empty if it does not exist.
 * @param {string} path
 */
export const getSchemaVariants = (path) =>
  path.split(".").reduce(
    (variants, name) =>
      variants.flatMap((variant) => {
        const child = variant.items ?? variant.properties?.[name];
        return child ? getVariants(child) : [];
      }),
    getVariants(bootData.schema),
  );

/** @param {any} spec @param {string} path */
export const getValueAtPath = (spec, path) =>
  path.split(".").reduce((parent, name) => parent?.[name], spec);

/**
 * Build the merge patch that sets one field. Merge patches replace arrays entirely.
 * @param {any} parent @param {string[]} names @param {unknown} value
 * @returns {any}
 */
export function buildPatch(parent, [name, ...rest], value) {
  if (name === undefined) return value;
  const childPatch = buildPatch(parent?.[name], rest, value);
  if (!Array.isArray(parent)) return { [name]: childPatch };
  return parent.map((item, index) =>
    name === "*" || String(index) === name ? { ...item, ...childPatch } : item,
  );
}

/** Return the catalogue key prefix of a field's `label` and `help`. @param {string} path */
export const getFieldTextKey = (path) =>
  `fields.${path.replace(/^network\.hidden\.[\d*]+/, "layer")}`;
