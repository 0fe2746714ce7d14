from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

TABLE_VERSION: int

def get_ufunc_loop(function: np.ufunc, index: int) -> tuple[int, int]: ...
def get_copy_loop(item_size: int) -> tuple[int, int]: ...

class Executor:
    def __init__(
        self,
        calls: Sequence[tuple[Any, ...]],
        table: NDArray[np.intp],
        offsets: NDArray[np.intp],
    ) -> None: ...
    def run(self, count: int) -> None: ...
