"""Writes an ONNX model and a NIR graph that tell which half is brighter, with data for each."""

from pathlib import Path

import nir
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

SIDE, COUNT, TICKS = 4, 200, 20


def main():
    rng, labels = np.random.default_rng(0), np.arange(COUNT) % 2
    halves = np.tile(np.repeat(np.eye(2, dtype=np.float32), SIDE // 2, axis=1), SIDE)
    weights, bright = halves - halves[::-1], halves[labels].reshape(COUNT, SIDE, SIDE)

    pictures = (160 * bright + rng.integers(0, 60, bright.shape)).astype(np.uint8)
    np.savez("sides.npz", x=pictures, y=labels)
    Image.fromarray(pictures[1]).save("right.png")
    graph = helper.make_graph(
        [
            helper.make_node("Flatten", ["x"], ["row"]),
            helper.make_node("MatMul", ["row", "w"], ["y"]),
        ],
        "sides",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 2])],
        [numpy_helper.from_array(weights.T, "w")],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), "sides.onnx")

    for n, label in enumerate(labels):
        tick, p, y, x = np.nonzero(rng.random((TICKS, 2, SIDE, SIDE)) < 0.05 + 0.4 * bright[n])
        folder = Path("recordings", ("left", "right")[label])
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / str(n), np.rec.fromarrays([1000 * tick, x, y, p], names="t,x,y,p"))
    neurons = nir.IF(r=np.ones(2), v_threshold=np.full(2, 4.0), v_reset=np.zeros(2))
    nir.write("sides.nir", nir.NIRGraph.from_list(nir.Linear(np.tile(weights, 2)), neurons))


if __name__ == "__main__":
    main()
