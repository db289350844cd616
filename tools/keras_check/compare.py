"""Opens in Keras each archive that save_for_keras wrote to a folder, and compares the predictions with Cornu's."""

import argparse
import sys
import warnings
from pathlib import Path

import keras
import numpy as np

TOLERANCE = 5e-5  # of the largest prediction


def largest_difference(archive: Path) -> float:
    """As a share of the largest prediction. Keras only warns when it drops an optimizer's state; here that fails."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message="Skipping")
        model = keras.saving.load_model(archive)
    if int(model.optimizer.iterations.numpy()) != 1:
        sys.exit(f"{archive}: the optimizer lost its step count")
    with np.load(archive.with_suffix(".npz")) as arrays:
        outputs = model.predict_on_batch(arrays["x"])
        named = {f"y_{key}": y for key, y in outputs.items()} if isinstance(outputs, dict) else {"y": outputs}
        if set(named) != set(arrays) - {"x"}:
            sys.exit(f"{archive}: Keras gives the outputs {sorted(named)}")
        return float(np.max([np.abs(y - arrays[key]).max() / np.abs(y).max() for key, y in named.items()]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    archives = sorted(parser.parse_args().folder.glob("*.keras"))
    if not archives:
        parser.error("the folder has no archives")
    differences = {archive.stem: largest_difference(archive) for archive in archives}
    for name, difference in differences.items():
        print(f"{name:20}{difference:.1e}")
    if not all(difference <= TOLERANCE for difference in differences.values()):
        sys.exit(f"a difference is over {TOLERANCE}")


if __name__ == "__main__":
    main()
