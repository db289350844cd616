"""Saves models of keras.applications with random weights, runs and trains each in Cornu, and reopens it in Keras."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np

TOLERANCE = 1e-3  # of the largest prediction, after a hundred layers and more
CLASSES = 5
DEFAULT_MODELS = ["MobileNetV2", "EfficientNetB0", "ResNet50", "DenseNet121"]


def calibrated_model(name: str, x: np.ndarray) -> keras.Model:
    """With their initial statistics, the batch normalizations would let the signal die out or blow up."""
    model = getattr(keras.applications, name)(
        weights=None, input_shape=x.shape[1:], classes=CLASSES, classifier_activation=None
    )
    norms = {layer: layer.momentum for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)}
    for layer in norms:
        layer.momentum = 0.0
    model(x, training=True)
    for layer, momentum in norms.items():
        layer.momentum = momentum
    model.compile(keras.optimizers.SGD(1e-4), "mse")
    return model


def check(cornu: Path, name: str, size: int, folder: Path) -> list[float]:
    """How far Cornu's predictions are from Keras's, before its training step and after it."""

    def run(*arguments: str) -> None:
        subprocess.run([cornu.resolve(), *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    def difference(model: keras.Model, archive: str) -> float:
        run("predict", archive, "--x", "x.npy", "--output", "predicted.npy")
        expected = keras.ops.convert_to_numpy(model(x, training=False))
        return float(np.abs(np.load(folder / "predicted.npy") - expected).max() / np.abs(expected).max())

    keras.utils.set_random_seed(0)
    x = np.random.uniform(0, 255, (4, size, size, 3)).astype("float32")
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", np.eye(len(x), CLASSES, dtype="float32"))
    model = calibrated_model(name, x)
    model.save(folder / "model.keras")
    run("fit", "model.keras", "--x", "x.npy", "--y", "y.npy", "--epochs", "1", "--output", "trained.keras")
    trained = keras.saving.load_model(folder / "trained.keras")
    if int(trained.optimizer.iterations.numpy()) != 1:
        sys.exit(f"{name}: the optimizer lost its step count")
    if np.array_equal(model.trainable_weights[0].numpy(), trained.trainable_weights[0].numpy()):
        sys.exit(f"{name}: the training step did not reach the first layer")
    return [difference(model, "model.keras"), difference(trained, "trained.keras")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cornu", type=Path, help="the cornu command")
    parser.add_argument("models", nargs="*", default=DEFAULT_MODELS)
    parser.add_argument("--size", type=int, default=64, help="the height and width of the images")
    arguments = parser.parse_args()
    passed = True
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            before, after = check(arguments.cornu, name, arguments.size, Path(folder))
        print(f"{name:20}loaded {before:.1e}   trained {after:.1e}", flush=True)
        passed = passed and before <= TOLERANCE and after <= TOLERANCE
    if not passed:
        sys.exit(f"a difference is over {TOLERANCE}")


if __name__ == "__main__":
    main()
