/** Observable state and an action bus. Panels communicate only through these. */

/** @import { PageState, SessionState, Views } from "./types.js" */

/** @type {Set<() => void>} */
const pendingCallbacks = new Set();

function flushCallbacks() {
  // Set iteration includes entries added during the loop, so dependent panels render in one frame.
  for (const callback of pendingCallbacks) {
    pendingCallbacks.delete(callback);
    try {
      callback();
    } catch (error) {
      reportError(error);
    }
  }
}

/**
 * Run `callback` before the next paint. Repeated calls are deduplicated.
 * @param {() => void} callback
 */
export function scheduleRender(callback) {
  if (!pendingCallbacks.size) requestAnimationFrame(flushCallbacks);
  pendingCallbacks.add(callback);
}

/** @template {object} State */
export class Store {
  /** @type {Map<() => void, (keyof State)[]>} */
  #watchers = new Map();

  /** @param {State} state */
  constructor(state) {
    this.state = state;
  }

  /** @param {Partial<State>} changes */
  update(changes) {
    const keys = /** @type {(keyof State)[]} */ (Object.keys(changes));
    const changedKeys = keys.filter((key) => changes[key] !== this.state[key]);
    Object.assign(this.state, changes);
    for (const [render, watchedKeys] of this.#watchers) {
      if (changedKeys.some((key) => watchedKeys.includes(key))) scheduleRender(render);
    }
  }

  /**
   * Call `render` in the next animation frame, and in each frame in which one of `keys` changed.
   * @param {(keyof State)[]} keys
   * @param {() => void} render
   * @returns {() => void} Removes the watcher.
   */
  watch(keys, render) {
    const watcher = () => this.#watchers.has(watcher) && render();
    this.#watchers.set(watcher, keys);
    scheduleRender(watcher);
    return () => this.#watchers.delete(watcher);
  }
}

/** @returns {SessionState & Views} */
export const createSessionState = () => ({
  sessionId: null,
  connected: false,
  spec: null,
  layout: null,
  status: null,
  playing: false,
  pace: 20,
  history: [],
  marks: [],
  rewound: false,
  edits: { undo: false, redo: false },
  trainingBlockedReason: null,
});

/** @type {Store<SessionState & PageState & Views>} */
export const store = new Store(
  /** @type {SessionState & PageState & Views} */ ({
    ...createSessionState(),
    theme: document.documentElement.dataset.theme ?? "light",
    hidden: [],
    only: null,
    locked: [],
    axes: [0, 1],
    showTest: false,
    discretize: false,
    drawer: null,
    inspecting: false,
    selected: null,
    diagram: null,
    surface: null,
  }),
);
export const { state } = store;

const actions = new EventTarget();

/** @param {string} action @param {unknown} [detail] */
export const dispatch = (action, detail) =>
  actions.dispatchEvent(new CustomEvent(action, { detail }));

/** @param {string} action @param {(detail: any) => void} handler */
export const on = (action, handler) =>
  actions.addEventListener(action, (event) => handler(/** @type {CustomEvent} */ (event).detail));
