"""How fast this processor multiplies matrices, and how much multiplying a dataset needs."""

import time

import numpy as np

from toolret_beir.core.hardware import cpu_has_vnni
from toolret_beir.models.embedding.openvino_runtime import import_openvino
from toolret_beir.models.embedding.quantising import Range, quantised

ROWS, WIDTH, REPEATS = 1024, 1536, 400


def operations_a_second(precision):
    """The best of three bursts of one large linear layer, on all cores, in the runtime that mining uses."""
    openvino, random = import_openvino(), np.random.default_rng(0)
    ops = openvino.opset13
    tokens = ops.parameter([1, ROWS, WIDTH], np.float32)
    weights = ops.constant(random.standard_normal((WIDTH, WIDTH), dtype=np.float32))
    graph = openvino.Model([ops.matmul(tokens, weights, False, True)], [tokens])
    if precision == "int8":
        ones = np.ones(WIDTH, np.float32)
        graph = quantised(graph, [Range(0 * ones, ones, ones / 2)], has_vnni=cpu_has_vnni(), spare_widest=False)
    hints = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32"}
    requests = openvino.AsyncInferQueue(openvino.Core().compile_model(graph, "CPU", hints))
    values = random.random((1, ROWS, WIDTH), dtype=np.float32)

    def burst():
        started = time.perf_counter()
        for _ in range(REPEATS):
            requests.start_async([values], share_inputs=True)
        requests.wait_all()
        return time.perf_counter() - started

    return 2 * ROWS * WIDTH**2 * REPEATS / min(burst() for _ in range(3))


def operations_needed(embedder, texts):
    """Those of an encoder's linear layers and attention, with no padding."""
    config = embedder.model.config("config.json")
    width, inner = config["hidden_size"], config["intermediate_size"]
    lengths = np.array([len(tokens) for tokens in embedder.runtime.tokens(texts)], dtype=float)
    in_a_layer = lengths * (4 * width**2 + 2 * width * inner) + 2 * width * lengths**2
    return 2 * config["num_hidden_layers"] * in_a_layer.sum()
