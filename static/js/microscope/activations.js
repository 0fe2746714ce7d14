/** Expressions for each activation function and its derivative. */

import {
  constant,
  defineFunction,
  fraction,
  negate,
  power,
  product,
  sqrt,
  sum,
} from "./expression.js";
import { createIdentifier } from "./mathml.js";

/** @typedef {import("./expression.js").Expression} Expression */

export const exp = defineFunction("exp", Math.exp);
const tanh = defineFunction("tanh", Math.tanh);
const max = defineFunction("max", Math.max);
const step = defineFunction("step", (z) => Number(z >= 0));
const sign = defineFunction("sgn", Math.sign);
const [zero, half, one, two] = [0, 0.5, 1, 2].map(constant);
const leakySlope = constant(0.01);
/** @type {Expression} */
const pi = { ...constant(Math.PI), render: () => [createIdentifier("π")] };
const geluScale = sqrt(fraction(two, pi));
const geluCubic = constant(0.044715);
const tanhAmplitude = constant(1.7159);
const twoThirds = fraction(two, constant(3));

/** @param {Expression} z */
const buildGeluTanh = (z) =>
  tanh(product(geluScale, sum(z, product(geluCubic, power(z, constant(3))))));

/**
 * `s` is the slope, absent when it is 1.
 * @type {Record<string, {
 *   f: (z: Expression, s?: Expression) => Expression,
 *   derivative: (z: Expression, a: Expression, s?: Expression) => Expression,
 * }>}
 */
export const ACTIVATIONS = {
  sigmoid: {
    f: (z, s) => fraction(one, sum(one, exp(negate(product(s, z))))),
    derivative: (_, a, s) => product(s, a, sum(one, negate(a))),
  },
  tanh: {
    f: (z, s) => tanh(product(s, z)),
    derivative: (_, a, s) => product(s, sum(one, negate(power(a, two)))),
  },
  scaled_tanh: {
    f: (z) => product(tanhAmplitude, tanh(product(twoThirds, z))),
    derivative: (_, a) =>
      product(twoThirds, sum(tanhAmplitude, negate(fraction(power(a, two), tanhAmplitude)))),
  },
  relu: { f: (z) => max(z, zero), derivative: (z) => max(sign(z), zero) },
  leaky_relu: {
    f: (z) => max(z, product(leakySlope, z)),
    derivative: (z) => max(sign(z), leakySlope),
  },
  gelu: {
    f: (z) => product(half, z, sum(one, buildGeluTanh(z))),
    derivative: (z) =>
      sum(
        product(half, sum(one, buildGeluTanh(z))),
        product(
          half,
          z,
          sum(one, negate(power(buildGeluTanh(z), two))),
          geluScale,
          sum(one, product(constant(3), geluCubic, power(z, two))),
        ),
      ),
  },
  sine: {
    f: (z) => defineFunction("sin", Math.sin)(z),
    derivative: (z) => defineFunction("cos", Math.cos)(z),
  },
  linear: { f: (z) => z, derivative: () => one },
  step: { f: (z) => step(z), derivative: () => zero },
};
