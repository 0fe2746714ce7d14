"""Baseline libraries configured with a run's data, layers, learning rate and batch size."""

import json
import subprocess
import warnings
from contextlib import contextmanager
from pathlib import Path


def create_sklearn_trainer(run, epochs):
    """Return a function that fits scikit-learn's MLP for `epochs` epochs in one `fit` call."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    training = run.spec.training
    inputs, targets = run.data["train"]["inputs"], run.data["train"]["targets"]
    model = MLPClassifier(
        [layer.units for layer in run.spec.network.hidden],
        activation="tanh",
        alpha=0,
        momentum=0,
        solver=training.optimizer,
        batch_size=training.batch_size,
        learning_rate_init=training.learning_rate,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )

    def train():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(inputs.astype(training.precision), targets)
        assert model.n_iter_ == epochs

    return train


@contextmanager
def start_convnet_trainer(run, epochs, evaluate):
    """Yield a function that trains ConvNetJS for `epochs` epochs in a persistent Node process.

    If `evaluate` is true, it also computes loss and accuracy on all rows after each epoch.
    """
    train, test = (
        list(zip(split["inputs"].tolist(), split["targets"].tolist(), strict=True))
        for split in (run.data["train"], run.data["test"])
    )
    config = {
        "hidden": [layer.units for layer in run.spec.network.hidden],
        "epochs": epochs,
        "trainingPairs": train,
        "evaluationPairs": train + test if evaluate else [],
    }
    command = ["node", Path(__file__).with_name("convnet_peer.cjs"), json.dumps(config)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:

        def train_once():
            print(file=node.stdin, flush=True)
            assert node.stdout.readline() == "done\n"

        yield train_once
