"""A small trained ONNX model, with its data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx_models import Model, channels_first, run

MEAN, STD = 0.1307, 0.3081


@dataclass
class Task:
    """A model that is trained on MNIST's scaling, with 900 training and 600 test images."""

    model: Path
    data: Path
    images: np.ndarray
    labels: np.ndarray
    float_accuracy: float


def make_task(folder, classes=4, offset=0.0):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, classes, 1500)
    patterns = rng.random((classes, 8, 8, 1)) < 0.3
    images = (patterns[labels] * 90 + rng.normal(20, 45, (1500, 8, 8, 1))).clip(0, 255)
    images = images.astype(np.uint8)
    inputs = channels_first((images / np.float32(255) - MEAN) / STD)
    model = Model(1, 8, 8).conv(6, 1, 3, 3, pads=[1, 1, 0, 1]).relu().pool("Max", 2, 2)
    model.then("Flatten")
    features = run(model.proto().SerializeToString(), inputs)
    features = np.column_stack([features, np.ones(len(features))])
    fit = np.linalg.lstsq(features[:900], 8 * np.eye(classes)[labels[:900]])[0]
    path = model.then("Gemm", fit[:-1], fit[-1] + offset).save(folder)
    data = folder / "data.npz"
    np.savez(
        data, x_train=images[:900], y_train=labels[:900], x_test=images[900:], y_test=labels[900:]
    )
    right = run(path, inputs[900:]).argmax(axis=1) == labels[900:]
    return Task(path, data, images, labels, 100 * right.mean())
