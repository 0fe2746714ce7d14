"""8-bit quantization of display-only arrays for the frame stream."""

from dataclasses import dataclass

import numpy as np

from ..nn.program import Array


@dataclass(frozen=True)
class QuantizedArray:
    """REST returns `values` unquantized. The stream scales each `values[i]` by its max magnitude.

    With s = q / 127, a byte q decodes to scale * s / (1 + companding * (1 - |s|)). The default
    gives the most precision near 0, at the decision boundary; 0 gives uniform quantization.
    """

    values: Array
    companding: float = 4.0

    def quantize(self) -> tuple[Array, list[float]]:
        """Return integer values in [-127, 127], and the scale of each `values[i]`."""
        rows = self.values.reshape(len(self.values), -1)
        magnitudes = np.abs(rows)
        scales = np.maximum.reduce(magnitudes, 1, keepdims=True, initial=1e-30)
        scale_list = scales.ravel().tolist()
        if not sum(scale_list) < 1e35:
            return QuantizedArray(
                np.nan_to_num(self.values).clip(-1e29, 1e29), self.companding
            ).quantize()
        companded = rows * (127 * (1 + self.companding)) / (scales + self.companding * magnitudes)
        return np.rint(companded, companded), scale_list
