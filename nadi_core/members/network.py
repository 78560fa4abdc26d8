"""Serving a small network from its ONNX export, so that serving needs no torch."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nadi_core.support.arrays import Floats, Ints

NETWORK_FILE = "network.onnx"
# With no more tokens than this in a call, a layer's output stays in the processor's cache.
_TOKENS_PER_CALL = 1024


class Network:
    """An ONNX network whose input is `tokens`, and whose outputs are `logits` and `vector`."""

    def __init__(self, serialised: bytes) -> None:
        self.serialised = serialised

    @cached_property
    def _session(self) -> Any:
        # ONNX Runtime reports its use to Microsoft unless this is set before it starts.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # The networks are too small to gain from threads. `--jobs` uses more cores.
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.serialised, options, ["CPUExecutionProvider"])

    def run(self, output: str, lengths: Ints, tokens: Callable[[Ints], NDArray[Any]]) -> Floats:
        """Return the named output for every text.

        Texts of the same length are run together, so that none is padded. `tokens` is called with
        the positions of such texts, and returns the network's input for them.
        """
        width = next(each.shape[1] for each in self._session.get_outputs() if each.name == output)
        result = np.empty((len(lengths), width), np.float32)
        for rows in _by_length(lengths):
            result[rows] = self._session.run([output], {"tokens": tokens(rows)})[0]
        return result


def _by_length(lengths: Ints) -> Iterator[Ints]:
    order = np.argsort(lengths, kind="stable")
    distinct, firsts = np.unique(lengths[order], return_index=True)
    for length, rows in zip(distinct.tolist(), np.split(order, firsts)[1:], strict=True):
        size = max(_TOKENS_PER_CALL // max(length, 1), 1)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
