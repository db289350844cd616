"""Writes the archives named tf_keras_... beside this file, as write_archives.py does, but with TensorFlow 2.15."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

keras = tf.keras
layers = keras.layers
HERE = Path(__file__).parent
RANDOM = np.random.default_rng(0)


def normal(*shape: int) -> Any:
    return RANDOM.normal(size=(6, *shape)).astype("float32")


def stack() -> tuple[Any, Any, Any]:
    convolution = layers.Conv2D(2, 2, use_bias=False, input_shape=(3, 3, 1))
    # On images tf.keras would track the unbiased variance, which Keras 3 doesn't.
    body = [layers.Flatten(), layers.BatchNormalization(), layers.ReLU(1.5), layers.Dense(2)]
    schedule = keras.optimizers.schedules.ExponentialDecay(0.1, 2, 0.5)
    return keras.Sequential([convolution, *body]), normal(3, 3, 1), keras.optimizers.SGD(schedule)


def graph() -> tuple[Any, Any, Any]:
    """Nested models, TensorFlow's functions, a given state, and layers whose order depends on a call's form."""
    x = keras.Input((3, 4))
    query, value, key = (layers.Dense(4, use_bias=False)(x) for _ in range(3))
    attended = layers.MultiHeadAttention(2, 2, use_bias=False)(query, value, key)
    inner = keras.Input((4,))
    tower = keras.Model(inner, layers.Dense(2, activation="tanh")(inner))
    head = keras.Sequential([layers.Dense(2, input_shape=(4,))])
    state = [tower(tf.reduce_mean(attended, axis=1)), tower(1.0 - x[:, 0, ::-1] * 2.0)]
    last = layers.LSTM(2)(attended + x, initial_state=state)
    return keras.Model(x, head(tf.concat([last, state[0]], -1))), normal(3, 4), keras.optimizers.Adam(0.05)


def main() -> None:
    keras.utils.set_random_seed(0)
    for make in (stack, graph):
        model, x, optimizer = make()
        targets = np.zeros_like(model.predict_on_batch(x))
        model.compile(optimizer, keras.losses.MeanSquaredError(), [keras.metrics.AUC(from_logits=True)])
        for _ in range(3):
            model.train_on_batch(x, targets)
        model.save(HERE / f"tf_keras_{make.__name__}.keras")
        y = model.predict_on_batch(x)
        model.train_on_batch(x, targets)
        np.savez(HERE / f"tf_keras_{make.__name__}.npz", x=x, y=y, trained=model.predict_on_batch(x))


if __name__ == "__main__":
    main()
