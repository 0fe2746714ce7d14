/** Mirrors a server session in a store. Commands use REST; state arrives as stream frames. */

import { ApiError, requestJson } from "./api.js";
import { toRows } from "./frames.js";
import { loadItem, saveItem } from "./storage.js";
import { dispatch, store } from "./store.js";
import { SessionStream } from "./stream.js";
import { UndoStack } from "./undo.js";
import { StepFactory } from "./undo-steps.js";

/** @import { Store } from "./store.js" */
/** @import { SessionState, Spec, Views } from "./types.js" */

const MAX_BUFFER_MS = 50;
const TRAINING_ROUTES = ["/play", "/steps"];

/** Return the tab's session id for `name`, or else the browser's. @param {string} name */
const loadSessionId = (name) =>
  loadItem(`session:${name}`, "sessionStorage") ?? loadItem(`session:${name}`);

/** @param {object} spec */
const createProvisionalSession = (spec) =>
  requestJson("POST", "api/sessions?provisional=true&allow_unused=true", spec);

/**
 * Fetch the status of the session last stored under `name`, if it still exists.
 * @param {string} name
 */
export async function fetchLastSession(name) {
  const id = loadSessionId(name);
  if (!id) return null;
  return requestJson("GET", `api/sessions/${id}`).catch((error) => {
    if (!error.status || error.status >= 500) throw error;
  });
}

export class Session {
  #store;
  #stream = new SessionStream(
    (frame) => this.#onFrame(frame),
    (status, reason) => this.#onClose(status, reason),
  );
  #undoStack = new UndoStack((edits) => this.#store.update({ edits }));
  #steps = new StepFactory((method, route, body) => this.#sendRequest(method, route, body));
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #pendingCount = 0;
  /** The latest command for each gesture key. @type {Map<unknown, object>} */
  #latestByGesture = new Map();
  /**
   * The spec from the last REST response, which can be newer than the last frame.
   * @type {Spec | null}
   */
  #spec = null;
  /** @type {string | null} */
  #name = null;
  /** Frames buffered while a spec edit is in flight. @type {any[] | null} */
  #bufferedFrames = null;

  /** @param {Store<any>} targetStore */
  constructor(targetStore) {
    this.#store = /** @type {Store<SessionState & Views>} */ (targetStore);
  }

  get path() {
    return `api/sessions/${this.#store.state.sessionId}`;
  }

  /** @param {string} id @param {string | null} name @param {Spec | null} [spec] */
  #connect(id, name, spec = null) {
    this.#name = name;
    this.#spec = spec;
    if (name) saveItem(`session:${name}`, id, "sessionStorage");
    this.#store.update({ sessionId: encodeURIComponent(id), playing: false });
    this.#stream.connect(this.path);
  }

  /**
   * Switch to an existing session. Undo returns to the one that was stored under `name`.
   * @param {string} id
   * @param {string | null} [name] See `resumeOrCreate`.
   */
  attach(id, name = null) {
    const previousId = name && loadSessionId(name);
    const isLeaving = previousId === this.#store.state.sessionId;
    this.#connect(id, name);
    if (!previousId) this.#undoStack.clear();
    if (!previousId || previousId === id) return;
    this.#enqueue(async () => {
      const path = `api/sessions/${previousId}`;
      const previous = await (isLeaving
        ? requestJson("POST", `${path}/pause`)
        : requestJson("GET", path)
      ).catch(() => null);
      if (!previous) return;
      this.#undoStack.add(this.#createSwitchStep(previous));
      if (!previous.updates) return;
      dispatch("trained-session-left");
      // The session itself is still stored, and My runs repeats this request.
      requestJson("POST", "api/runs/sync").catch(() => {});
    });
  }

  /**
   * @param {{id: string, spec: Spec}} target
   * @returns {import("./undo.js").Step}
   */
  #createSwitchStep({ id, spec }) {
    const apply = async () => {
      const current = await this.#sendRequest("POST", "/pause");
      this.#connect(id, this.#name, spec);
      saveItem(`session:${this.#name}`, id);
      dispatch("session-restored");
      return this.#createSwitchStep(current);
    };
    return { apply };
  }

  /**
   * Start a new session, with an empty undo stack.
   * @param {object} spec
   * @param {string | null} [name] See `resumeOrCreate`.
   */
  async create(spec, name = null) {
    const status = await createProvisionalSession(spec);
    this.#undoStack.clear();
    this.#connect(status.id, name, status.spec);
  }

  /** Like `attach`, to a new session. @param {object} spec @param {string} name */
  async open(spec, name) {
    const status = await createProvisionalSession(spec);
    this.attach(status.id, name);
    this.#spec = status.spec;
  }

  /**
   * Attach to the session stored under `name` in sessionStorage, or else in localStorage.
   * If neither exists, create one from `spec`.
   * @param {string} name
   * @param {object} spec
   */
  async resumeOrCreate(name, spec) {
    const existing = await fetchLastSession(name);
    if (existing) this.attach(existing.id, name);
    else await this.create(spec, name);
    if (!existing) saveItem(`session:${name}`, this.#store.state.sessionId);
  }

  /**
   * Subscribe to a view. Its data is stored under the key `views.<name>`.
   * @param {string} name
   * @param {object | null} params Null ends the subscription.
   */
  subscribe(name, params) {
    this.#stream.subscribe(name, params);
    if (!params) this.#store.update({ [`views.${name}`]: null });
  }

  /** Buffer frames for up to MAX_BUFFER_MS: rendering them would delay the edit's frame. */
  #bufferFrames() {
    if (this.#bufferedFrames) return;
    const buffer = /** @type {any[]} */ ([]);
    this.#bufferedFrames = buffer;
    setTimeout(() => this.#bufferedFrames === buffer && this.#flushFrames(), MAX_BUFFER_MS);
  }

  #flushFrames() {
    const frames = this.#bufferedFrames ?? [];
    this.#bufferedFrames = null;
    for (const frame of frames) this.#applyFrame(frame);
  }

  /** @param {any} frame */
  #onFrame(frame) {
    if (frame.spec) this.#flushFrames();
    if (this.#bufferedFrames) this.#bufferedFrames.push(frame);
    else this.#applyFrame(frame);
  }

  /** @param {any} frame */
  #applyFrame({ spec, layout, history, marks, rewound, views, restored, ...status }) {
    const { state } = this.#store;
    /** @type {Record<string, unknown>} */
    const changes = { status, connected: true };
    if (spec) Object.assign(changes, { spec, layout });
    if (spec && !this.#pendingCount) this.#spec = spec;
    if (marks) Object.assign(changes, { marks, rewound });
    if (history)
      changes.history = [...(history.whole ? [] : state.history), ...toRows(history.rows)];
    for (const [name, view] of Object.entries(views)) changes[`views.${name}`] = view;
    // The server restores a run as paused after a restart, so resume playback.
    if (restored && state.playing && !this.#pendingCount) this.play();
    if (!this.#pendingCount) changes.playing = status.state === "running";
    this.#store.update(changes);
  }

  /** @param {number} status @param {string} reason */
  #onClose(status, reason) {
    this.#store.update({ connected: false });
    // An unmodified session is never persisted, so its spec is enough to recreate it.
    if (status === 404 && this.#spec && this.#name) this.recreate();
    else if (status) {
      this.#store.update({ status: null });
      dispatch("stream-error", new ApiError(status, { message: reason }));
    }
  }

  /** Replace this session with a new one from its spec or, if `copyRun`, a copy of its run. */
  async recreate({ copyRun = false } = {}) {
    const name = this.#name;
    const isBrowserDefault = loadItem(`session:${name}`) === this.#store.state.sessionId;
    if (copyRun) {
      const { id } = await this.command("POST", "/copy");
      this.#undoStack.clear();
      this.#connect(id, name);
    } else await this.create(await this.#getSpec(), name);
    if (isBrowserDefault) saveItem(`session:${name}`, this.#store.state.sessionId);
  }

  /**
   * Run commands sequentially. A queued command is skipped if a later one has the same `gesture`.
   * @template Result
   * @param {() => Promise<Result>} command
   * @param {unknown} [gesture]
   * @returns {Promise<Result | undefined>}
   */
  #enqueue(command, gesture) {
    if (gesture) this.#latestByGesture.set(gesture, command);
    this.#pendingCount++;
    const result = this.#queue
      .then(() =>
        gesture && this.#latestByGesture.get(gesture) !== command ? undefined : command(),
      )
      .finally(() => {
        if (this.#latestByGesture.get(gesture) === command) this.#latestByGesture.delete(gesture);
        this.#pendingCount--;
      });
    this.#queue = result.catch(() => {
      this.#store.update({ playing: this.#store.state.status?.state === "running" });
    });
    return result;
  }

  /** @returns {Promise<Spec>} */
  async #getSpec() {
    return this.#spec ?? (await this.#sendRequest("GET", "")).spec;
  }

  /** @param {string} method @param {string} route @param {unknown} [body] */
  async #sendRequest(method, route, body) {
    const status = await requestJson(method, this.path + route, body);
    if (status?.spec) this.#spec = status.spec;
    // A new tab resumes the session that was last worked on, not one that was only viewed.
    if (this.#name && status?.state && method !== "GET")
      saveItem(`session:${this.#name}`, status.id);
    if (status?.state && this.#pendingCount === 1)
      this.#store.update({ playing: status.state === "running" });
    return status;
  }

  /**
   * Queue a request to a session route, such as `command("POST", "/predict", {inputs})`.
   * A rewind, and any request that replaces the run, can be undone.
   * @param {string} method @param {string} route @param {unknown} [body] @param {unknown} [gesture]
   */
  command(method, route, body, gesture) {
    const isTraining = TRAINING_ROUTES.includes(route);
    return this.#enqueue(async () => {
      const message = this.#store.state.trainingBlockedReason;
      if (isTraining && message) throw new ApiError(409, { message });
      const status = await this.#sendRequest(method, route, body);
      if (status?.kept_run) this.#undoStack.add(this.#steps.createRunStep(status.kept_run));
      else if (route === "/seek") this.#undoStack.add(this.#steps.createSeekStep());
      else if (isTraining) this.#undoStack.remove((step) => step.isRewind);
      return status;
    }, gesture);
  }

  play() {
    this.#store.update({ playing: true });
    return this.command("POST", "/play", { pace: this.#store.state.pace }, "play");
  }

  pause() {
    this.#store.update({ playing: false });
    return this.command("POST", "/pause");
  }

  /** @param {number | "max"} pace */
  setPace(pace) {
    this.#store.update({ pace });
    if (this.#store.state.playing) this.play();
  }

  /**
   * @param {() => Promise<any>} sendEdit Resolves to the new status.
   * @param {boolean} reset
   * @param {unknown} [gesture]
   */
  #editSpec(sendEdit, reset, gesture) {
    return this.#enqueue(async () => {
      const previous = await this.#getSpec();
      this.#bufferFrames();
      const status = await sendEdit();
      if (status.kept_run || JSON.stringify(status.spec) !== JSON.stringify(previous))
        this.#undoStack.add({ ...this.#steps.createSpecStep(status, previous, reset), gesture });
    }, gesture);
  }

  /**
   * Apply a merge patch to the spec and record it on the undo stack.
   * @param {object | ((spec: Spec) => object)} patch A function receives the latest spec.
   * @param {{gesture?: unknown, reset?: boolean}} [options] `reset` also restarts training.
   */
  patch(patch, { gesture, reset = false } = {}) {
    const sendEdit = async () => {
      /** @type {any} */
      const body = typeof patch === "function" ? patch(await this.#getSpec()) : patch;
      // A drag during play restarts many times. Only the run from before the drag is kept.
      const isRepeat = this.#undoStack.findGestureStep(gesture)?.replacesRun;
      const query = [reset && "reset=true", isRepeat && "keep=false"].filter(Boolean).join("&");
      const sendPatch = (/** @type {object} */ document) =>
        this.#sendRequest("PATCH", query && `?${query}`, document);
      return sendPatch(body).catch((error) => {
        // Explicit initial weights, such as a link's, are dropped once they no longer fit the shape.
        if (!error.field?.startsWith("network.weights") || body.network?.weights) throw error;
        return sendPatch({ ...body, network: { ...body.network, weights: null } });
      });
    };
    return this.#editSpec(sendEdit, reset, gesture);
  }

  /** Replace the spec and restart training, as an undoable edit. @param {object} spec */
  loadSpec(spec) {
    return this.#editSpec(() => this.#sendRequest("PUT", "/spec?reset=true", spec), true);
  }

  /**
   * @param {import("./types.js").NetworkItem} item Without `source`, it addresses the unit's bias.
   * @param {number} value
   * @param {number} previous The value that undo restores.
   * @param {unknown} [gesture]
   */
  setWeight(item, value, previous, gesture) {
    return this.#enqueue(async () =>
      this.#undoStack.add({ ...(await this.#steps.setWeight(item, value, previous)), gesture }),
    );
  }

  /**
   * Make a change to the page's own state undoable.
   * @param {() => void} undo
   * @returns {() => void} Removes the step.
   */
  addUndoStep(undo) {
    const apply = async () => {
      undo();
      return null;
    };
    this.#undoStack.add({ apply });
    return () => this.#undoStack.remove((step) => step.apply === apply);
  }

  /** @param {"undo" | "redo"} direction */
  applyHistory(direction) {
    return this.#enqueue(async () => {
      await this.#undoStack.applyStep(direction);
      dispatch("history-applied");
    });
  }
}

/** The session bound to the global store. */
export const session = new Session(store);
