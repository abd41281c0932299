"""Writes Whisper as two ONNX graphs that take a window of any length, with 8-bit weights."""

import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from voice.audio import Samples
from voice.stt.network.weights import Weights

_EXTRAS = "com.microsoft"
_HEAD_SIZE = 64  # In every Whisper model.
_FLOAT, _INTEGER = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64


def write_graphs(model: Path, folder: Path) -> None:
    weights = Weights(model)
    folder.mkdir()
    _encoder(_Graph(weights)).save(folder / "encoder.onnx")
    _decoder(_Graph(weights)).save(folder / "decoder.onnx")


def _encoder(g: _Graph) -> _Graph:
    """From a spectrogram to the keys and values that each of the decoder's layers attends to."""
    x = g.input("features", [1, g.weights["encoder/conv1/weight"].shape[1], "time"])
    for stride, name in enumerate(("encoder/conv1", "encoder/conv2"), 1):
        kernel, bias = g.weights[f"{name}/weight"], g.weights[f"{name}/bias"]
        x = g.op("Gelu", g.op("Conv", x, kernel, bias, pads=[1, 1], strides=[stride]))
    x = g.op("Transpose", g.op("Squeeze", x, [0]))
    positions = g.weights["encoder/position_encodings/encodings"]
    x = g.op("Add", x, g.op("Slice", positions, [0], g.op("Shape", x, end=1)))
    heads = positions.shape[1] // _HEAD_SIZE
    for layer in g.weights.layers("encoder"):
        name = f"{layer}/self_attention"
        parts = g.linears(g.norm(x, name), f"{name}/linear_0", 3)
        batches = [g.op("Unsqueeze", part, [0]) for part in parts]
        mixed = g.op("MultiHeadAttention", *batches, domain=_EXTRAS, num_heads=heads)
        x = g.op("Add", x, g.linear(g.op("Squeeze", mixed, [0]), f"{name}/linear_1"))
        x = g.feed_forward(x, layer)
    x = g.norm(x, "encoder")
    for number, layer in enumerate(g.weights.layers("decoder")):
        keys, values = g.linears(x, f"{layer}/attention/linear_1", 2)
        g.output(f"audio_keys.{number}", g.by_head(keys, are_keys=True))
        g.output(f"audio_values.{number}", g.by_head(values))
    return g


def _decoder(g: _Graph) -> _Graph:
    """From some more tokens, and the keys and values of the earlier ones, to the next's logits."""
    tokens, positions = (g.input(name, ["new"], _INTEGER) for name in ("tokens", "positions"))
    mask = g.input("mask", ["new", "all"])
    embeddings = g.weights["decoder/embeddings/weight"]
    table, scales = _quantised(embeddings, embeddings)
    x = g.op("Cast", g.op("Gather", table, tokens), to=_FLOAT)
    x = g.op("Mul", x, g.op("Gather", scales[:, None], tokens))
    x = g.op("Add", x, g.op("Gather", g.weights["decoder/position_encodings/encodings"], positions))
    heads = table.shape[1] // _HEAD_SIZE
    for number, layer in enumerate(g.weights.layers("decoder")):
        name = f"{layer}/self_attention"
        query, keys, values = g.linears(g.norm(x, name), f"{name}/linear_0", 3)
        past = g.input(f"keys.{number}", [heads, _HEAD_SIZE, "past"])
        keys = g.op("Concat", past, g.by_head(keys, are_keys=True), axis=2)
        past = g.input(f"values.{number}", [heads, "past", _HEAD_SIZE])
        values = g.op("Concat", past, g.by_head(values), axis=1)
        g.output(f"new_keys.{number}", keys)
        g.output(f"new_values.{number}", values)
        attention = g.op("Softmax", g.op("Add", g.scores(query, keys), mask))
        x = g.op("Add", x, g.linear(g.mix(attention, values), f"{name}/linear_1"))

        name = f"{layer}/attention"
        keys = g.input(f"audio_keys.{number}", [heads, _HEAD_SIZE, "frames"])
        values = g.input(f"audio_values.{number}", [heads, "frames", _HEAD_SIZE])
        attention = g.op("Softmax", g.scores(g.linear(g.norm(x, name), f"{name}/linear_0"), keys))
        g.output(f"attention.{number}", attention)
        x = g.op("Add", x, g.linear(g.mix(attention, values), f"{name}/linear_2"))
        x = g.feed_forward(x, layer)
    g.output("logits", g.linear(g.norm(g.op("Gather", x, [-1]), "decoder"), "decoder/projection"))
    return g


def _quantised(matrix: Samples, extent: Samples) -> tuple[NDArray[np.int8], Samples]:
    """Each row gets the scale at which the largest of its `extent` becomes 127."""
    scales = np.maximum(np.abs(extent).max(axis=1), np.float32(1e-12)) / 127
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def _with_headroom(matrix: Samples) -> tuple[NDArray[np.int8], Samples]:
    """Without VNNI, x86 adds two neighbouring products in 16 bits, which hold 255 * 128 at most."""
    return _quantised(matrix, np.hstack([matrix, matrix[:, ::2] + matrix[:, 1::2]]))


class _Graph:
    """Strings name values in the graph. Anything else given to `op` becomes a constant."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._names = map("value{}".format, itertools.count())
        self._model = helper.make_model(
            helper.make_graph([], "whisper", [], []),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_EXTRAS, 1)],
            ir_version=10,
        )
        self._graph = self._model.graph

    def input(self, name: str, shape: list[int | str], kind: int = _FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, _FLOAT, None))

    def op(self, kind: str, *inputs: object, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = next(self._names)
        self._graph.node.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def save(self, path: Path) -> None:
        onnx.save(self._model, path, save_as_external_data=True, location=f"{path.stem}.weights")

    def norm(self, x: str, name: str) -> str:
        gamma, beta = (self.weights[f"{name}/layer_norm/{part}"] for part in ("gamma", "beta"))
        return self.op("LayerNormalization", x, gamma, beta)

    def linear(self, x: str, name: str) -> str:
        return self.linears(x, name, 1)[0]

    def linears(self, x: str, name: str, parts: int) -> list[str]:
        """Each row of `x` has its own scale. With one for all, outliers would drown the rest."""
        peak = self.op("ReduceMax", self.op("Abs", x), [-1])
        step = self.op("Max", self.op("Div", peak, np.float32(127)), np.float32(1e-12))
        one, middle = np.float32(1), np.uint8(128)
        rows = self.op("QuantizeLinear", self.op("Div", x, step), one, middle)
        matrices = np.split(self.weights[f"{name}/weight"], parts)
        results = []
        for matrix, scales in map(_with_headroom, matrices):
            factors = rows, matrix.T, one, scales, middle
            product = self.op("MatMulIntegerToFloat", *factors, domain=_EXTRAS)
            results.append(self.op("Mul", product, step))
        if f"{name}/bias" not in self.weights:
            return results
        biases = np.split(self.weights[f"{name}/bias"], parts)
        return [self.op("Add", *pair) for pair in zip(results, biases, strict=True)]

    def feed_forward(self, x: str, layer: str) -> str:
        wide = self.linear(self.norm(x, f"{layer}/ffn"), f"{layer}/ffn/linear_0")
        return self.op("Add", x, self.linear(self.op("Gelu", wide), f"{layer}/ffn/linear_1"))

    def by_head(self, x: str, *, are_keys: bool = False) -> str:
        order = [1, 2, 0] if are_keys else [1, 0, 2]
        return self.op("Transpose", self.op("Reshape", x, [0, -1, _HEAD_SIZE]), perm=order)

    def scores(self, query: str, keys: str) -> str:
        query = self.op("Mul", query, np.float32(_HEAD_SIZE**-0.5))
        return self.op("MatMul", self.by_head(query), keys)

    def mix(self, attention: str, values: str) -> str:
        mixed = self.op("Transpose", self.op("MatMul", attention, values), perm=[1, 0, 2])
        return self.op("Reshape", mixed, [0, -1])

    def _constant(self, value: object) -> str:
        name = next(self._names)
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name


if __name__ == "__main__":
    write_graphs(*map(Path, sys.argv[1:]))
