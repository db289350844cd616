"""Writes keras.json: what Keras computes for each row of cases.cpp, and how it saves the op.

Run it with Keras 3.15: KERAS_BACKEND=jax python record_keras.py
"""

import json
import logging
import re
import zlib
from pathlib import Path
from typing import Any

import keras  # type: ignore[import-not-found]
import numpy as np  # type: ignore[import-not-found]

FOLDER = Path(__file__).parent
NAN, INF = float("nan"), float("inf")
# What an expression may name beside the ops and the inputs.
EXTRAS = {"s_": np.s_, "INF": INF, "general_relu": keras.activations.relu}

# The shape and range of each input whose values are drawn at random.
DRAWN: dict[str, tuple[tuple[int, ...], float, float]] = {
    "a": ((5, 2, 3), -2, 2),
    "above_one": ((2, 3), 1.1, 4),
    "b": ((5, 3, 2), -2, 2),
    "bias": ((1, 2, 1, 4), -1, 1),
    "colors": ((2, 2, 4, 3), 0, 1),
    "column": ((2, 1), -2, 2),
    "cube": ((3, 3, 3), -2, 2),
    "empty": ((0, 3), 0, 1),
    "gains": ((3,), 0.5, 2),
    "image": ((2, 4, 5, 4), -1, 1),
    "kernel_1d": ((2, 2, 3), -1, 1),
    "kernel_2d": ((3, 2, 4, 3), -1, 1),
    "kernel_3d": ((2, 2, 3, 2, 2), -1, 1),
    "keys": ((2, 4, 2, 3), -1, 1),
    "m": ((2, 3), -2, 2),
    "p": ((2, 5), 0.1, 0.9),
    "pointwise": ((1, 6, 2), -1, 1),
    "positive": ((2, 3), 0.5, 2),
    "q": ((2, 5), 0.1, 0.9),
    "queries": ((2, 3, 2, 3), -1, 1),
    "shares": ((4,), 0, 1),
    "signal": ((2, 7, 2), -1, 1),
    "slabs": ((2, 3, 3), -2, 2),
    "stacks": ((2, 1, 2, 3), -2, 2),
    "unit": ((2, 3), -0.95, 0.95),
    "v": ((3,), -2, 2),
    "values": ((2, 4, 2, 3), -1, 1),
    "volume": ((1, 2, 3, 3, 2), -1, 1),
    "weights": ((3, 4), -2, 2),
    "wide": ((4, 5), -8, 8),
    "wide_planes": ((1, 8, 2, 4), -1, 1),
    "wide_queries": ((2, 2, 4, 3), -1, 1),
}

GIVEN: dict[str, tuple[Any, str]] = {
    "divisors": ([3, -2, -4], "int32"),
    "exponents": ([0, 3, 11], "int32"),
    "extreme": ([[1000, 999, -1000], [-INF, -200, 0]], "float32"),
    "falling": ([2.5, 1, 0], "float32"),
    "far_out": ([-INF, -3.5, 7.9, 255.5, 1e9], "float32"),
    "flags": ([[True, False, True], [False, False, True]], "bool"),
    "flags_row": ([True, False, False], "bool"),
    "ids": ([2, 0, 2, -1, 2], "int32"),
    "ints": ([[-3, 0, 2], [4, 1, -1]], "int32"),
    "ints_3x2": ([[3, -4], [0, 0], [-1, 2]], "int32"),
    "label_column": ([[1], [2]], "int32"),
    "labels": ([2, 0], "int32"),
    "octets": ([0, 7, 149, 210], "uint8"),
    "photo": ([[[0], [255], [7]], [[255], [0], [200]]], "uint8"),
    "places": ([[1, 2], [0, -1], [1, 2]], "int32"),
    "pure_colors": ([[[0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0], [0, 1, 1], [1, 0, 1]]], "float32"),
    "signs": ([-1, 0, 1], "float32"),
    "special": ([INF, -1.5, NAN, 0, -INF, 2], "float32"),
    "steps": ([-1.5, 0, 1, 1, 1, 2, 7], "float32"),
    "ties": ([[0.5, 2.5, 0, 2.5, 1], [-1.5, 1, 1, -1.5, 0]], "float32"),
    "unknown": ([[1, NAN, 4], [NAN, NAN, NAN], [2, 8, 3]], "float32"),
    "visible": ([[[[1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 0, 0]]]], "bool"),
    "warp": ([0.83, -0.41, -1.37, 0.53, 0.91, -2.26, 0, 0], "float32"),
    "warps": ([[1.9, 0.3, -3.17, -0.4, 2.1, -1.26, 0, 0], [-0.7, 0, 8.23, 0, 1.3, 4.17, 0, 0]], "float32"),
}


def make_inputs() -> dict[str, Any]:
    """Drawn values differ from each other and from round numbers, where ops have their kinks."""
    inputs = {name: np.array(values, dtype) for name, (values, dtype) in GIVEN.items()}
    for name, (shape, low, high) in DRAWN.items():
        grid = np.arange(round(low * 1000) + 1, round(high * 1000))
        generator = np.random.default_rng(zlib.crc32(name.encode()))
        drawn = generator.choice(grid[grid % 50 != 0], shape, replace=False)
        inputs[name] = (drawn / 1000).astype("float32")
    return inputs


def plain(value: Any) -> Any:
    """The value with {"input": i} in place of each symbolic tensor."""
    if isinstance(value, dict):
        if value.get("class_name") == "__keras_tensor__":
            return {"input": int(value["config"]["keras_history"][0].removeprefix("input"))}
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value


def describe(tensor: Any) -> list[Any]:
    """The type, the shape and the values, each in as few digits as identify it."""
    array = np.asarray(tensor)
    values = [float(str(x)) if array.dtype.kind == "f" else int(x) for x in array.flat]
    return [array.dtype.name, array.shape, values]


def evaluate(expression: str, tensors: dict[str, Any]) -> list[Any]:
    ops = {name: op for name, op in (vars(keras.ops.image) | vars(keras.ops)).items() if not name.startswith("_")}
    return list(keras.tree.flatten(eval(expression, {**ops, **EXTRAS, **tensors})))


def results(expression: str, arrays: dict[str, Any]) -> list[Any]:
    operands = {name: keras.ops.convert_to_tensor(array) for name, array in arrays.items()}
    return [describe(output) for output in evaluate(expression, operands)]


def emptied_results(expression: str, arrays: dict[str, Any]) -> list[Any]:
    """For each size that an axis has: the results when all axes of that size are empty, or None if Keras refuses."""
    calls = []
    for size in sorted({size for array in arrays.values() for size in array.shape} - {0}):
        emptied = {name: x[tuple(slice(0 if n == size else n) for n in x.shape)] for name, x in arrays.items()}
        try:
            calls.append([size, results(expression, emptied)])
        except (ArithmeticError, AssertionError, IndexError, TypeError, ValueError):
            calls.append([size, None])
    return calls


def saved_form(expression: str, tensors: dict[str, Any]) -> dict[str, Any] | None:
    symbols = {
        name: keras.Input(batch_shape=tensor.shape, dtype=tensor.dtype.name, name=f"input{i}")
        for i, (name, tensor) in enumerate(tensors.items())
    }
    if not symbols:
        return None
    operation = evaluate(expression, symbols)[0]._keras_history.operation
    arguments = operation._inbound_nodes[0].arguments
    saved = keras.saving.serialize_keras_object(operation)
    saved["config"].pop("name", None)
    node = keras.saving.serialize_keras_object({"args": arguments.args, "kwargs": arguments.kwargs})
    return {
        "module": saved["module"],
        "class_name": saved["class_name"],
        "config": saved["config"],
        "node": plain(node),
    }


def record(expression: str, inputs: dict[str, Any]) -> dict[str, Any]:
    words = re.findall(r"\w+", re.sub(r"'.*?'", "", expression))
    tensors = {word: inputs[word] for word in words if word in inputs}
    return {
        "inputs": list(tensors),
        "outputs": results(expression, tensors),
        "emptied": emptied_results(expression, tensors),
        "saved": saved_form(expression, tensors),
    }


def main() -> None:
    logging.disable()  # Keras logs some of the calls that it refuses.
    inputs = make_inputs()
    entries: dict[str, Any] = {name: describe(tensor) for name, tensor in inputs.items()}
    for expression in re.findall(r'(?:SMOOTH|ROUGH)\("(.*?)",', (FOLDER / "cases.cpp").read_text()):
        entries[expression] = record(expression, inputs)
    lines = [f"{json.dumps(key)}:{json.dumps(entry, separators=(',', ':'))}" for key, entry in entries.items()]
    (FOLDER / "keras.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
