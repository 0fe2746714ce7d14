"""Loss functions. Arguments are (..., outputs, samples); results are (..., samples).

J is their mean over the samples. Its derivative is in `Propagation.backward`.
"""

import numpy as np

from .program import Array, Program


def _sum_over_outputs(program: Program, terms: Array) -> Array:
    if terms.shape[-2] == 1:
        return terms[..., 0, :]
    total = np.empty_like(terms[..., 0, :])
    program(np.add.reduce, terms, axis=-2, out=total)
    return total


def squared_error(program: Program, a: Array, y: Array) -> Array:
    """(y - a)^2 / 2, summed over the outputs."""
    terms = np.empty_like(a)
    program(np.subtract, y, a, out=terms)
    program(np.square, terms, out=terms)
    program(np.multiply, terms, 0.5, out=terms)
    return _sum_over_outputs(program, terms)


def sigmoid_cross_entropy(program: Program, z: Array, y: Array) -> Array:
    """-y log(a) - (1 - y) log(1 - a).

    Computed as max(z, 0) - y z + log(1 + exp(-|z|)), which stays finite when a is 0 or 1.
    """
    terms, term = np.empty_like(z), np.empty_like(z)
    program(np.maximum, z, np.zeros_like(z), out=terms)
    program(np.multiply, y, z, out=term)
    program(np.subtract, terms, term, out=terms)
    program(np.absolute, z, out=term)
    for function in (np.negative, np.exp, np.log1p):
        program(function, term, out=term)
    program(np.add, terms, term, out=terms)
    return _sum_over_outputs(program, terms)


def softmax_cross_entropy(program: Program, z: Array, y: Array) -> Array:
    """-log(a) of the target class, computed as log(sum(exp(z))) - sum(y z)."""
    max_z, shifted, exponentials = np.empty_like(z[..., :1, :]), np.empty_like(z), np.empty_like(z)
    program(np.maximum.reduce, z, axis=-2, keepdims=True, out=max_z)
    program(np.subtract, z, max_z, out=shifted)
    program(np.exp, shifted, out=exponentials)
    losses = _sum_over_outputs(program, exponentials)
    program(np.log, losses, out=losses)
    program(np.multiply, y, shifted, out=shifted)
    program(np.subtract, losses, _sum_over_outputs(program, shifted), out=losses)
    return losses


def record_sample_losses(
    program: Program, loss: str, output: str, z: Array, a: Array, y: Array
) -> Array:
    if loss == "squared":
        return squared_error(program, a, y)
    return (softmax_cross_entropy if output == "softmax" else sigmoid_cross_entropy)(program, z, y)


def record_sample_weights(
    program: Program, class_weights: tuple[float, ...], output: str, y: Array
) -> Array:
    """Record the weight of each sample's class, which is a linear function of its target y."""
    weights, low_target = np.array(class_weights), -1 if output == "tanh" else 0
    # A single output unit encodes class 0 by its low target, and class 1 by 1.
    base_weight = weights[0] if y.shape[-2] == 1 else 0.0
    slopes = (weights[-y.shape[-2] :] - base_weight) / (1 - low_target)
    terms = np.empty_like(y)
    program(np.subtract, y, low_target, out=terms)
    program(np.multiply, terms, slopes[:, np.newaxis].astype(y.dtype), out=terms)
    sample_weights = _sum_over_outputs(program, terms)
    program(np.add, sample_weights, base_weight, out=sample_weights)
    return sample_weights


def get_decision_threshold(output: str) -> float:
    """Return the z at which a single output unit is halfway between its two class targets."""
    return 0.5 if output == "linear" else 0.0


def record_predicted_classes(program: Program, output: str, z: Array) -> Array:
    """Record the predicted class of each sample, and return its (..., samples) buffer."""
    predicted_classes = np.empty_like(z[..., 0, :], bool if z.shape[-2] == 1 else np.intp)
    if z.shape[-2] == 1:
        program(
            np.greater_equal, z[..., 0, :], get_decision_threshold(output), out=predicted_classes
        )
    else:
        program(z.argmax, -2, predicted_classes)
    return predicted_classes


def predict_classes(output: str, z: Array) -> Array:
    """Return the predicted class of each sample, as (..., samples)."""
    predicted_classes = record_predicted_classes(program := Program(z.dtype), output, z)
    program.run()
    return predicted_classes
