import numpy as np
import pytest

from backprop_playground import Run
from tests.probes.view_helpers import compute_view


@pytest.mark.parametrize("batch_norm", [False, True])
def test_percentiles_describe_input_of_first_activation(batch_norm):
    hidden = [{"units": 3, "activation": "sigmoid", "batch_norm": batch_norm}]
    run = Run({"data": {"name": "moons", "samples": 100}, "network": {"hidden": hidden}})
    data, layer = run.model.data, run.weights[0]
    z = data.encoding(data.inputs[data.train]) @ layer["weights"][0] + layer["biases"][0]
    if batch_norm:
        z = (z - z.mean()) / np.sqrt(z.var() + 1e-5)
    run.train(3)
    percentiles = compute_view(run, "gradients")["z_percentiles"]
    assert percentiles.shape == (2, 3, 4)
    np.testing.assert_allclose(percentiles[0, :, 0], np.percentile(z, [15, 50, 85]), atol=1e-5)
