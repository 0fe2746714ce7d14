/** Types of the server's JSON (see docs/api.md) and of the store. */

/**
 * @typedef {{type: string, units: number, activation: string, [field: string]: any}} HiddenLayer
 * @typedef {{seed: number, data: Record<string, any>, training: Record<string, any>,
 *   network: {hidden: HiddenLayer[], [field: string]: any}}} Spec
 * @typedef {{key: string, values: Record<string, any>}} Message
 * @typedef {{shape: number[], values: Float32Array | Int32Array | Uint8Array}} Tensor
 * @typedef {{epoch: number, updates: number, changes: Record<string, any>}} EditMarker
 * @typedef {{layer: number, unit: number, source?: number}} NetworkItem A unit, or its edge from
 *   `source`.
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 */

/**
 * @typedef {object} Status
 * @property {"paused" | "running" | "converged" | "diverged"} state
 * @property {number} epoch
 * @property {number} updates
 * @property {number} epoch_progress
 * @property {number | "max"} [pace] Present while the session is training.
 * @property {number | null} train_loss
 * @property {number | null} test_loss
 * @property {number | null} train_accuracy
 * @property {number | null} test_accuracy
 * @property {number | null} validation_loss
 * @property {number | null} validation_accuracy
 * @property {number | null} current_rate
 * @property {number | null} damping Levenberg-Marquardt's mu.
 * @property {{layer: number, epochs: number, finished: boolean} | null} pretraining
 * @property {boolean} subset
 * @property {Message | null} notice
 */

/**
 * @typedef {object} Layout
 * @property {"classification" | "regression"} task
 * @property {(string | number)[] | null} classes
 * @property {{name: string, categories: string[] | null}[]} columns
 * @property {string[]} features One name for each input of the network.
 * @property {string[]} usable_features
 * @property {string[]} target_names
 * @property {[number, number][]} bounds
 * @property {number[]} typical The default value of each column.
 * @property {boolean} standardized
 * @property {[number, number] | null} target_scaling Shift and scale back to original units.
 * @property {{train: number, validation: number, test: number}} rows
 * @property {string} table_name
 * @property {number[] | null} image_shape
 * @property {number[][]} shapes The input shape, then each layer's output shape.
 * @property {number} experts With more than one, `shapes` are those of one expert.
 * @property {number} parameters
 * @property {string} output
 * @property {string} loss
 */

/**
 * @typedef {object} SessionState
 * @property {string | null} sessionId
 * @property {boolean} connected
 * @property {Spec | null} spec
 * @property {Layout | null} layout
 * @property {Status | null} status
 * @property {boolean} playing Updated optimistically, before `status` confirms it.
 * @property {number | "max"} pace
 * @property {number[][]} history Rows of `COLUMNS` in training/history.py.
 * @property {EditMarker[]} marks
 * @property {boolean} rewound Whether the current epoch is before the end of `history`.
 * @property {{undo: boolean, redo: boolean}} edits
 * @property {string | null} trainingBlockedReason If set, play and step fail with this message.
 */

/**
 * @typedef {object} PageState
 * @property {string} theme
 * @property {string[]} hidden Dotted name prefixes of the controls to hide.
 * @property {string[] | null} only If given, the names of the only controls to show.
 * @property {string[]} locked Names of controls that are visible but inert.
 * @property {number[]} axes Indices of the data columns plotted on the x and y axes.
 * @property {boolean} showTest
 * @property {boolean} discretize
 * @property {string | null} drawer The id of the open tab.
 * @property {boolean} inspecting If true, a diagram click selects without opening the editor.
 * @property {NetworkItem | null} selected The unit or edge last clicked.
 * @property {import("../playground/geometry.js").DiagramGeometry | null} diagram
 * @property {import("../drawing/axes.js").PlotScale | null} surface Scale of the output plot.
 */

/** @typedef {{[view: `views.${string}`]: any}} Views */

export {};
