"""Writes the archives beside this file with Keras 3, and for each an .npz of inputs and what Keras made of them.

    KERAS_BACKEND=jax python write_archives.py

In each .npz, "x..." are the inputs, "y..." the predictions, and "trained..." the predictions after one more step
towards targets of zero. The tests read these files, and need no Python.
"""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(0)


@keras.saving.register_keras_serializable("tests")
class TwoStage(keras.Model):
    """One attribute sorts before `layers` and one after, which decides where Keras stores each."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.stem = layers.Dense(4, activation="tanh")
        self.head = layers.Dense(4)

    def call(self, x: Any) -> Any:
        return self.head(self.stem(x))


def normal(*shape: int) -> Any:
    return RANDOM.normal(size=(6, *shape)).astype("float32")


def stack() -> tuple[Any, Any]:
    body = [layers.Dense(5, use_bias=False), layers.BatchNormalization(), layers.Activation("tanh"), layers.Dense(2)]
    return keras.Sequential([keras.Input((4,)), *body]), normal(4)


def graph() -> tuple[Any, Any]:
    inputs = {"right": keras.Input((4,)), "left": keras.Input((4,))}
    inner = keras.Input((4,))
    tower = keras.Model(inner, layers.Dense(4, activation="tanh")(inner))
    shared = layers.Dense(4)
    left, right = tower(shared(shared(inputs["left"]))), tower(inputs["right"])
    mixed = ops.clip(left * 2.0 - right[:, ::-1], -0.5, float("inf")) + np.arange(4, dtype="float32")
    outputs = {"z": layers.Dense(4)(mixed), "a": layers.Dense(4)(left), "tower": right}
    return keras.Model(inputs, outputs), {"left": normal(4), "right": normal(4)}


def attention_by_name() -> tuple[Any, Any]:
    """With every argument named, Keras meets the key's layer before the query's."""
    x = keras.Input((3, 4))
    query, key, value = (layers.Dense(4, use_bias=False)(x) for _ in range(3))
    attention = layers.MultiHeadAttention(2, 3, use_bias=False)
    return keras.Model(x, attention(query=query, value=value, key=key, use_causal_mask=True)), normal(3, 4)


def masked_lstm() -> tuple[Any, Any]:
    ids = keras.Input((5,), dtype="int32")
    model = keras.Model(ids, layers.LSTM(3)(layers.Embedding(4, 3, mask_zero=True)(ids)))
    return model, RANDOM.integers(0, 4, (6, 5)).astype("int32")


def both_ways() -> tuple[Any, Any]:
    """Embeddings that also give the logits, with a Pipeline between."""
    ids = keras.Input((5,), dtype="int32")
    tied = layers.ReversibleEmbedding(4, 3, logit_soft_cap=0.5)
    untied = layers.ReversibleEmbedding(4, 3, tie_weights=False)
    hidden = layers.Pipeline([layers.Rescaling(2.0), layers.Dense(3), layers.Dense(3)])(tied(ids) + untied(ids))
    model = keras.Model(ids, tied(hidden, reverse=True) + untied(hidden, reverse=True))
    return model, RANDOM.integers(0, 4, (6, 5)).astype("int32")


def with_lambda() -> tuple[Any, Any]:
    return keras.Sequential([keras.Input((4,)), layers.Dense(2), layers.Lambda(ops.square, name="square")]), normal(4)


def subclassed() -> tuple[Any, Any]:
    return TwoStage(), normal(4)


def named(prefix: str, arrays: Any) -> dict[str, Any]:
    return {f"{prefix}_{key}": value for key, value in arrays.items()} if isinstance(arrays, dict) else {prefix: arrays}


def main() -> None:
    keras.utils.set_random_seed(0)
    for make in (stack, graph, attention_by_name, masked_lstm, with_lambda, subclassed, both_ways):
        model, x = make()
        targets = keras.tree.map_structure(np.zeros_like, model.predict_on_batch(x))
        model.compile(keras.optimizers.Adam(0.05), keras.tree.map_structure(lambda _: "mse", targets))
        for _ in range(3):
            model.train_on_batch(x, targets)
        model.save(HERE / f"{make.__name__}.keras")
        if make is stack:
            model.save_weights(HERE / "stack.weights.h5")
        arrays = named("x", x) | named("y", model.predict_on_batch(x))
        model.train_on_batch(x, targets)
        np.savez(HERE / f"{make.__name__}.npz", **arrays, **named("trained", model.predict_on_batch(x)))


if __name__ == "__main__":
    main()
