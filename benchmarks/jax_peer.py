"""A run's network in JAX: tanh layers, a sigmoid output and SGD, compiled with `jit` and `scan`."""

import jax
import jax.numpy as jnp
import numpy as np


def _compute_logits(layers, inputs):
    for weights, biases in layers[:-1]:
        inputs = jnp.tanh(inputs @ weights + biases)
    weights, biases = layers[-1]
    return (inputs @ weights + biases)[:, 0]


def _compute_loss(logits, targets):
    return jnp.mean(jax.nn.softplus(logits) - targets * logits)


def create_jax_trainer(run, epochs):
    """Return a compiled function that shuffles, trains and scores both splits `epochs` times."""
    training, rng = run.spec.training, np.random.default_rng(0)
    splits = [
        [jnp.asarray(run.data[split][name], jnp.float32) for name in ("inputs", "targets")]
        for split in ("train", "test")
    ]
    inputs, targets = splits[0]
    initial_layers = [
        (jnp.asarray(layer["weights"].T), jnp.asarray(layer["biases"])) for layer in run.weights
    ]

    def update_layers(layers, batch):
        gradients = jax.grad(lambda p: _compute_loss(_compute_logits(p, batch[0]), batch[1]))(
            layers
        )
        return jax.tree.map(lambda p, g: p - training.learning_rate * g, layers, gradients), None

    def score_split(layers, split_inputs, split_targets):
        logits = _compute_logits(layers, split_inputs)
        return _compute_loss(logits, split_targets), jnp.mean((logits >= 0) == split_targets)

    def train_epoch(layers, rows):
        layers, _ = jax.lax.scan(update_layers, layers, (inputs[rows], targets[rows]))
        return layers, [score_split(layers, *split) for split in splits]

    train_epochs = jax.jit(lambda layers, orders: jax.lax.scan(train_epoch, layers, orders))

    def train():
        # NumPy shuffles, because `jax.random.permutation` sorts and is slower.
        orders = rng.permuted(np.tile(np.arange(len(inputs), dtype=np.int32), (epochs, 1)), axis=1)
        batches = orders.reshape(epochs, -1, training.batch_size)
        jax.block_until_ready(train_epochs(initial_layers, batches))

    train()
    return train
