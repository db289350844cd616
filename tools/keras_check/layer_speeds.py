"""Times each training step of `cornu bench layer --all --report FILE` in Keras on JAX, and prints both speeds."""

import argparse
import ast
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["KERAS_BACKEND"] = "jax"

import jax  # noqa: E402
import keras  # noqa: E402
import numpy as np  # noqa: E402
from keras.src.applications import convnext, inception_resnet_v2  # noqa: E402

BATCHES = 16
PRIVATE_LAYERS = {
    "StochasticDepth": convnext.StochasticDepth,
    "LayerScale": convnext.LayerScale,
    "CustomScaleLayer": inception_resnet_v2.CustomScaleLayer,
}


def parse_value(text: str) -> Any:
    def build(config: Any) -> Any:
        return getattr(keras.layers, config["class_name"])(**config["config"]) if "class_name" in config else config

    if text[0] in "[{":
        return json.loads(text, object_hook=build)
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def make_layer(row: dict[str, Any]) -> Any:
    arguments = {key: parse_value(value) for key, value in (text.split("=", 1) for text in row["arguments"])}
    if row["layer"] == "Lambda":
        return keras.layers.Lambda(lambda x: x * 2)
    if row["layer"] == "InputLayer":  # Keras's can't be called.
        return keras.layers.Identity()
    return (PRIVATE_LAYERS.get(row["layer"]) or getattr(keras.layers, row["layer"]))(**arguments)


def random_inputs(row: dict[str, Any], layer: Any) -> list[Any]:
    inputs = []
    for dtype, sizes in re.findall(r"(\w+)\(([\d, ]+)\)", row["inputs"]):
        shape = [int(size) for size in re.findall(r"\d+", sizes)]
        limit = getattr(layer, "input_dim", 2)
        values = np.random.normal(size=shape) if dtype == "float32" else np.random.randint(limit, size=shape)
        inputs.append(jax.numpy.asarray(values, dtype))
    return inputs


def as_arguments(layer: Any, inputs: list[Any]) -> list[Any]:
    if type(layer).__name__.endswith(("Cell", "Cells")):
        return [inputs[0], inputs[1:]]
    takes_each = isinstance(layer, keras.layers.MultiHeadAttention | keras.layers.GroupQueryAttention)
    return inputs if takes_each or len(inputs) == 1 else [inputs]


def training_step(layer: Any) -> Callable[..., Any]:
    """The mean squared error, the gradients of the weights and of the inputs, and an SGD update."""
    flags = {"training": True} if layer._call_has_training_arg else {}

    def loss_of(weights: Any, inputs: Any, state: Any, targets: Any) -> Any:
        outputs, state, added = layer.stateless_call(
            weights, state, *as_arguments(layer, inputs), return_losses=True, **flags
        )
        errors = [((y - t) ** 2).mean() for y, t in zip(jax.tree.leaves(outputs), targets, strict=True)]
        return sum(errors) + sum(added), state

    def step(weights: Any, state: Any, inputs: Any, targets: Any) -> Any:
        wanted = (0, 1) if inputs[0].dtype == "float32" else (0,)
        (loss, state), gradients = jax.value_and_grad(loss_of, wanted, has_aux=True)(weights, inputs, state, targets)
        return [w - 0.01 * g for w, g in zip(weights, gradients[0], strict=True)], state, loss, gradients[1:]

    return jax.jit(step, donate_argnums=(0, 1))


def keras_speed(row: dict[str, Any], runs: int) -> float:
    """Samples a second, in the median batch."""
    layer = make_layer(row)
    inputs = [random_inputs(row, layer) for _ in range(BATCHES)]
    flags = {"training": True} if layer._call_has_training_arg else {}
    shapes = [y.shape for y in jax.tree.leaves(layer(*as_arguments(layer, inputs[0]), **flags))]
    targets = [[jax.numpy.asarray(np.random.rand(*shape), "float32") for shape in shapes] for _ in inputs]
    weights = [variable.value for variable in layer.trainable_variables]
    state = [variable.value for variable in layer.non_trainable_variables]
    step = training_step(layer)
    seconds = []
    for batch in [*zip(inputs, targets, strict=True)] * runs:
        start = time.perf_counter()
        weights, state, *_ = jax.block_until_ready(step(weights, state, *batch))
        seconds.append(time.perf_counter() - start)
    return float(row["batch_size"]) / statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("layers", nargs="*", help="by default, all")
    parser.add_argument("--runs", type=int, default=2, help=f"how often to go through {BATCHES} batches")
    arguments = parser.parse_args()
    print(f"{'samples a second':26}{'Cornu':>10}{'Keras':>10}{'ratio':>8}")
    ratios = {}
    for row in json.loads(arguments.report.read_text())["results"]:
        name = row["layer"]
        if row["step"] == "train" and name in (arguments.layers or [name]):
            try:
                ours, theirs = row["samples_per_second"]["median"], keras_speed(row, arguments.runs)
            except (ValueError, TypeError, IndexError) as error:
                print(f"{name:26}fails in Keras: {str(error).strip().splitlines()[0][:80]}", flush=True)
                continue
            ratios[name] = ours / theirs
            print(f"{name:26}{ours:10.0f}{theirs:10.0f}{ratios[name]:8.2f}", flush=True)
    print(f"geometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios.values()):.2f}")
    if slower := [name for name, ratio in ratios.items() if ratio < 1]:
        sys.exit(f"slower than Keras: {', '.join(slower)}")


if __name__ == "__main__":
    main()
