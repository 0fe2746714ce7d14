"""The feature map that a given kernel produces from one image. The network is not involved."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...nn.convolution import Convolution
from ...nn.tape import Parameter, Tape
from ...nn.window import Window
from ...text import UserError
from ...training.run import TrainingRun
from ..image_input import ImageSelection, get_image_set

_MAX_KERNEL_SIZE = 7
_KernelRow = Annotated[
    list[Annotated[float, Field(ge=-1000, le=1000)]], Field(max_length=_MAX_KERNEL_SIZE)
]


class Params(ImageSelection):
    kernel: list[_KernelRow] = Field([[1]], min_length=1, max_length=_MAX_KERNEL_SIZE)
    """A square matrix, as a list of rows."""
    stride: int = Field(1, ge=1, le=_MAX_KERNEL_SIZE)
    padding: int = Field(0, ge=0, le=_MAX_KERNEL_SIZE)


def get_version(run: TrainingRun) -> object:
    return run.spec.data


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`inputs` are the pixels scaled to [0, 1] and padded, and `map` is the weighted sums."""
    images, size = get_image_set(run.model), len(params.kernel)
    if any(len(row) != size for row in params.kernel):
        raise UserError("explorers.errors.kernel", field="kernel", size=size)
    tape = Tape((), 1, float, None)
    inputs = tape.allocate_tensor(images.image_shape)
    inputs.value[:, 0] = params.get_pixels(images)[0] / images.max_pixel_value
    weights = np.append(params.kernel, 0.0)[np.newaxis]
    convolution = Convolution(1, Window(size, params.stride, params.padding))
    z = convolution.record_connection(tape, inputs, Parameter(weights, np.zeros_like(weights)))
    tape.forward.run()
    return {
        "inputs": np.pad(inputs.value.reshape(images.image_shape[1:]), params.padding),
        "kernel": np.array(params.kernel),
        "stride": params.stride,
        "map": z.value.reshape(z.shape[1:]),
    }
