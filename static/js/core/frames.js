/** Decodes the binary frames of the session stream. */

const TYPED_ARRAYS = {
  float32: Float32Array,
  int32: Int32Array,
  uint8: Uint8Array,
  int8: Int8Array,
};

/** @type {Map<number, Float32Array>} */
const dequantizationTables = new Map();

/**
 * Return the table that maps int8 values, from -128, to fractions of the row scale.
 * @param {number} bend
 */
function getDequantizationTable(bend) {
  const values =
    dequantizationTables.get(bend) ??
    Float32Array.from({ length: 256 }, (_, byte) => {
      const normalized = (byte - 128) / 127;
      return normalized / (1 + bend * (1 - Math.abs(normalized)));
    });
  dequantizationTables.set(bend, values);
  return values;
}

/**
 * Return the JSON header with each array descriptor replaced by `{shape, values}`.
 * @param {ArrayBuffer} buffer
 */
export function decodeFrame(buffer) {
  const headerLength = new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, headerLength));
  return JSON.parse(header, (_, entry) => {
    if (!entry?.dtype) return entry;
    /**
     * @type {{dtype: keyof typeof TYPED_ARRAYS, shape: number[], offset: number, bend: number,
     *   scales?:
     *   number[]}}
     */
    const { dtype, shape, offset, bend, scales } = entry;
    const size = shape.reduce((product, dimension) => product * dimension, 1);
    const rawValues = new TYPED_ARRAYS[dtype](buffer, 4 + headerLength + offset, size);
    if (!scales) return { shape, values: rawValues };
    const [table, values, rowLength] = [
      getDequantizationTable(bend),
      new Float32Array(size),
      size / scales.length,
    ];
    for (let index = 0; index < size; index++) {
      values[index] = table[rawValues[index] + 128] * scales[Math.floor(index / rowLength)];
    }
    return { shape, values };
  });
}

/**
 * Return `tensor[index]` as a view on the same buffer.
 * @param {import("./types.js").Tensor} tensor
 * @param {number} index
 * @returns {import("./types.js").Tensor}
 */
export function sliceTensor({ shape, values }, index) {
  const size = values.length / shape[0];
  return { shape: shape.slice(1), values: values.subarray(index * size, (index + 1) * size) };
}

/** Convert a 2D tensor to nested arrays. @param {import("./types.js").Tensor} matrix */
export const toRows = (matrix) =>
  Array.from({ length: matrix.shape[0] }, (_, row) => Array.from(sliceTensor(matrix, row).values));
