/** The layer stack being edited, and the operations that modify it. */

import { ApiError } from "../core/api.js";
import { bootData } from "../core/boot.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { imagesStore } from "./state.js";

/** @import { HiddenLayer } from "../core/types.js" */

/** @type {Record<string, string>} */
const SCHEMA_NAMES = { conv: "ConvLayer", pool: "PoolLayer", dense: "DenseLayer" };
/** @type {Record<string, object>} */
const INITIAL_SETTINGS = { conv: { padding: 1 }, dense: { units: 32, activation: "relu" } };

export const MAX_LAYERS = bootData.schema.$defs.NetworkSpec.properties.hidden.maxItems;

/**
 * Return the JSON schemas of the fields of layer `type`.
 * @param {string} type
 * @returns {Record<string, any>}
 */
export const getFieldSchemas = (type) => bootData.schema.$defs[SCHEMA_NAMES[type]].properties;

/** @param {HiddenLayer} layer */
export const getLayerLabel = (layer) =>
  t(layer.type === "pool" ? `images.pools.${layer.kind}` : `images.types.${layer.type}`);

/** @returns {import("./state.js").LayerStack | null} */
export function getCurrentStack() {
  const { spec, layout } = state;
  if (imagesStore.state.draft) return imagesStore.state.draft.stack;
  if (!spec || !layout?.image_shape || !layout.classes) return null;
  const [channels, side] = layout.image_shape;
  return { channels, side, classes: layout.classes.length, hidden: spec.network.hidden };
}

/**
 * Apply `mutate` and patch the session. Rejected layers remain as a draft for further edits.
 * @param {(hidden: HiddenLayer[]) => unknown} mutate Mutates a copy of the hidden layers.
 */
export async function editLayers(mutate) {
  const stack = structuredClone(getCurrentStack());
  if (!stack) return;
  const wasLinear = state.spec?.network.hidden.every((layer) => layer.type === "pool");
  mutate(stack.hidden);
  // Zero initial weights suit a linear model only: hidden units would receive no gradient.
  const needsRandomInit = wasLinear && state.spec?.network.init.kind === "zero";
  const draft = { stack, referenceNetwork: imagesStore.state.draft?.referenceNetwork };
  imagesStore.update({ draft, cell: null });
  if (draft.referenceNetwork) return;
  try {
    await session.patch({
      network: {
        hidden: stack.hidden,
        weights: null,
        ...(needsRandomInit && { init: { kind: "he" } }),
      },
    });
    clearAppliedDraft();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (imagesStore.state.draft === draft) imagesStore.update({ draft: { ...draft, error } });
  }
}

/**
 * Add a layer. Convolution and pooling layers are inserted before the dense layers.
 * @param {string} type
 */
export function addLayer(type) {
  const defaults = Object.entries(getFieldSchemas(type)).map(([name, field]) => [
    name,
    field.default,
  ]);
  const layer = { ...Object.fromEntries(defaults), ...INITIAL_SETTINGS[type], type };
  return editLayers((hidden) => {
    const firstDenseIndex =
      type === "dense" ? -1 : hidden.findIndex((candidate) => candidate.type === "dense");
    hidden.splice(firstDenseIndex < 0 ? hidden.length : firstDenseIndex, 0, layer);
  });
}

function clearAppliedDraft() {
  const { draft } = imagesStore.state;
  const isApplied =
    JSON.stringify(draft?.stack.hidden) === JSON.stringify(state.spec?.network.hidden);
  if (isApplied && !draft?.referenceNetwork) imagesStore.update({ draft: null });
}

store.watch(["spec"], clearAppliedDraft);
