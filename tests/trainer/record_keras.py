"""Records what Keras 3 makes of each optimizer, schedule, loss and metric, in keras.json beside this file.

    KERAS_BACKEND=jax python record_keras.py

A case is a Python expression, and is recorded with its saved form. The tests make their object from that, and need no
Python.
"""

import json
from pathlib import Path
from typing import Any

import jax
import keras
import numpy as np

RANDOM = np.random.default_rng(0)
NAMES = vars(keras.optimizers) | vars(keras.optimizers.schedules)
STEPS = 5

OPTIMIZERS = """
Adadelta(1.0, rho=0.8, epsilon=1e-3)
Adafactor(0.9)
Adafactor(0.03, beta_2_decay=-0.5, epsilon_1=0.01, epsilon_2=1.5, clip_threshold=0.6, relative_step=False)
Adagrad(0.1, initial_accumulator_value=0.3, epsilon=0.01)
Adamax(0.1, beta_1=0.8, beta_2=0.9, epsilon=0.01)
Ftrl(0.2)
Ftrl(0.2, -0.4, 0.2, 0.5, 0.1, 0.05, 0.2)
Lamb(0.05, beta_1=0.8, epsilon=0.01, weight_decay=0.1)
Lion(0.1, beta_1=0.8, beta_2=0.9)
Muon(0.05, momentum=0.8, weight_decay=0.1, adam_lr_ratio=0.5)
Muon(0.05, nesterov=False, rms_rate=None, ns_steps=3, exclude_embeddings=False, exclude_layers=["n.e"])
Nadam(0.1, beta_1=0.8, epsilon=0.01)
Nadam(0.1, gradient_accumulation_steps=2, use_ema=True, ema_momentum=0.5)
ScheduleFreeAdamW(0.1, warmup_steps=3, weight_decay=0.1)
SGD(0.1, loss_scale_factor=8.0, clipnorm=1.0)
SGD(ExponentialDecay(0.2, 2, 0.5), momentum=0.5, weight_decay=0.1, gradient_accumulation_steps=2)
LossScaleOptimizer(Adam(0.1, name="a"), initial_scale=64.0, dynamic_growth_steps=2)
MultiOptimizer(OptimizerMap(SGD(0.1, momentum=0.5), {".*bias": Nadam(0.1), "unused": Nadam()}), loss_scale_factor=4.0)
"""

SCHEDULES = """
ExponentialDecay(0.1, 4, 0.5)
ExponentialDecay(0.1, 4, 0.5, staircase=True)
InverseTimeDecay(0.1, 2, 0.7)
InverseTimeDecay(0.1, 2, 0.7, staircase=True)
PiecewiseConstantDecay([2, 5], [0.1, 0.03, 0.06])
PolynomialDecay(0.1, 6, 0.02, power=2.0)
PolynomialDecay(0.1, 4, cycle=True)
CosineDecay(0.1, 8, warmup_steps=3)
CosineDecay(0.01, 4, alpha=0.2, warmup_target=0.1, warmup_steps=3)
CosineDecayRestarts(0.1, 2)
CosineDecayRestarts(0.1, 3, t_mul=1.0, m_mul=0.7, alpha=0.1)
"""

# Each of these lines names its targets and its predictions first.
LOSSES = """
one_hot scores MeanAbsolutePercentageError()
scores logits MeanSquaredLogarithmicError()
scores logits LogCosh()
scores logits CosineSimilarity()
binary logits Hinge()
signs logits SquaredHinge()
one_hot logits CategoricalHinge()
scores shares KLDivergence()
binary scores Poisson()
binary scores BinaryFocalCrossentropy()
binary logits BinaryFocalCrossentropy(True, 0.3, 1.5, from_logits=True, label_smoothing=0.1)
one_hot scores CategoricalFocalCrossentropy(label_smoothing=0.1)
one_hot logits CategoricalFocalCrossentropy([0.1, 0.2, 0.3, 0.4], 0.5, from_logits=True)
labels shares CategoricalGeneralizedCrossEntropy(0.7)
binary scores Dice()
binary scores Dice(axis=1)
binary scores Tversky(0.3, 0.8, axis=[1])
labels directions Circle(4.0, 0.3)
words steps CTC()
"""

METRICS = """
scores logits MeanAbsolutePercentageError()
scores logits MeanSquaredLogarithmicError()
scores logits LogCoshError()
scores logits CosineSimilarity()
scores logits PearsonCorrelation()
scores logits ConcordanceCorrelation()
scores shares R2Score()
scores shares R2Score(None)
scores shares R2Score("variance_weighted_average", 3)
binary logits Hinge()
signs logits SquaredHinge()
one_hot logits CategoricalHinge()
scores shares KLDivergence()
binary scores Poisson()
one_hot logits TopKCategoricalAccuracy(2)
labels logits SparseTopKCategoricalAccuracy(2)
labels ranking SparseTopKCategoricalAccuracy(2, from_sorted_ids=True)
binary scores TruePositives()
binary scores FalsePositives([0.7, 0.2])
binary scores FalseNegatives(0.3)
binary scores TrueNegatives([0.0, 0.5, 1.0])
binary scores Precision()
binary scores Precision([0.3, 0.6], top_k=2)
binary scores Recall(top_k=2, class_id=1)
binary scores PrecisionAtRecall(0.63, 30)
binary scores RecallAtPrecision(0.47, 30, class_id=2)
binary scores SensitivityAtSpecificity(0.43)
binary scores SpecificityAtSensitivity(0.1, 1)
binary scores AUC()
binary logits AUC(25, from_logits=True, label_weights=[1, 2, 3, 0.5])
binary scores AUC(30, curve="PR")
binary scores AUC(12, curve="PR", summation_method="minoring")
binary scores AUC(12, curve="PRGAIN")
binary scores AUC(thresholds=[0.7, 0.3, 0.45], summation_method="majoring")
binary scores AUC(20, multi_label=True, num_labels=4, label_weights=[1, 2, 3, 0.5])
binary scores AUC(curve="PR", thresholds=[0.3, 0.6], multi_label=True)
one_hot scores F1Score()
one_hot scores F1Score("weighted")
binary scores F1Score("macro", 0.4)
binary scores FBetaScore("micro", 2.0, 0.3)
labels scores MeanIoU(5, sparse_y_pred=False)
labels scores IoU(4, [1, 3], ignore_class=0, sparse_y_pred=False, dtype="float32")
one_hot scores OneHotMeanIoU(4)
one_hot labels OneHotIoU(4, [0, 2], sparse_y_pred=True)
binary scores BinaryIoU([1], 0.4)
scores logits MeanMetricWrapper(keras.losses.huber, delta=0.3)
one_hot logits MeanMetricWrapper(top_k_categorical_accuracy, k=2)
"""


def arrays() -> dict[str, Any]:
    labels = np.array([0, 1, 2, 1, 3, 0])
    logits = RANDOM.normal(size=(6, 4))
    scores = RANDOM.uniform(0.02, 0.98, (6, 4))
    binary = RANDOM.uniform(size=(6, 4)) < scores
    made = {
        "labels": labels,
        "one_hot": np.eye(4)[labels],
        "binary": binary,
        "signs": 2 * binary - 1,
        "logits": logits,
        "scores": scores,
        "shares": np.exp(logits) / np.exp(logits).sum(1, keepdims=True),
        "directions": logits / np.linalg.norm(logits, axis=1, keepdims=True),
        "ranking": np.argsort(-logits),
        "words": [[1, 2], [2, 2], [1, 0], [0, 0], [2, 1], [1, 1]],
        "steps": RANDOM.normal(size=(6, 4, 3)),
        "weights": [0.5, 2.0, 1.25, 0.0, 3.5, 1.0],
        "dense/kernel": RANDOM.normal(size=(3, 2)),
        "dense/bias": RANDOM.normal(size=2),
        "embedding/table": RANDOM.normal(size=(2, 3)),
        "conv/kernel": RANDOM.normal(size=(2, 1, 2)),
    }
    return {name: np.round(np.array(value, "float64"), 3).astype("float32") for name, value in made.items()}


ARRAYS = arrays()


def plain(array: Any) -> Any:
    return np.vectorize(lambda value: float(f"{value:.7g}"))(keras.ops.convert_to_numpy(array)).tolist()


def made(expression: str, names: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    built = eval(expression, {"keras": keras, **names})  # noqa: S307
    return built, {"python": expression, "saved": keras.saving.serialize_keras_object(built)}


def optimizer_case(line: str) -> dict[str, Any]:
    """Steps on the loss sum(t w^2 / 4 + w / 4), for t from 1."""
    optimizer, case = made(line, NAMES)
    variables = []
    for path in (path for path in ARRAYS if "/" in path):
        with keras.name_scope(path.split("/")[0]):
            variables.append(keras.Variable(ARRAYS[path], name=path.split("/")[1]))
    with jax.disable_jit():  # LossScaleOptimizer writes to variables in its branches.
        for t in range(1, STEPS + 1):
            optimizer.apply([optimizer.scale_loss(w * (t / 2) + 0.25) for w in variables], variables)
    return case | {"variables": [plain(variable) for variable in variables + optimizer.variables]}


def schedule_case(line: str) -> dict[str, Any]:
    schedule, case = made(line, NAMES)
    return case | {"rates": plain([schedule(step) for step in range(16)])}


def loss_case(line: str) -> dict[str, Any]:
    y_true, y_pred, expression = line.split(" ", 2)
    loss, case = made(expression, vars(keras.losses))
    y, p = ARRAYS[y_true], ARRAYS[y_pred]
    weighted, gradient = jax.value_and_grad(lambda p: loss(y, p, ARRAYS["weights"]))(p)
    return case | {"inputs": [y_true, y_pred], "results": [plain(loss(y, p)), plain(weighted), plain(gradient)]}


def metric_case(line: str) -> dict[str, Any]:
    """One batch, and then the same with weights, which BinaryIoU takes only in the shape of the targets."""
    y_true, y_pred, expression = line.split(" ", 2)
    metric, case = made(expression, vars(keras.metrics))
    y, p, weights = ARRAYS[y_true], ARRAYS[y_pred], ARRAYS["weights"]
    results = []
    for given in (None, np.broadcast_to(weights[:, None], y.shape) if "BinaryIoU" in expression else weights):
        metric.update_state(y, p, given)
        results.append(plain(metric.result()))
    return case | {"inputs": [y_true, y_pred], "results": results}


def main() -> None:
    sections = ['"arrays": ' + json.dumps({name: plain(value) for name, value in ARRAYS.items()})]
    for name, table, record in (
        ("optimizers", OPTIMIZERS, optimizer_case),
        ("schedules", SCHEDULES, schedule_case),
        ("losses", LOSSES, loss_case),
        ("metrics", METRICS, metric_case),
    ):
        rows = (json.dumps(record(line), separators=(",", ":")) for line in table.strip().splitlines())
        sections.append(f'"{name}": [\n' + ",\n".join(rows) + "]")
    (Path(__file__).parent / "keras.json").write_text("{" + ",\n".join(sections) + "}\n")


if __name__ == "__main__":
    main()
