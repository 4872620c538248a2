"""Rewriting a prepared graph so that its linear layers multiply in int8.

Each input channel is scaled as in SmoothQuant (Xiao et al., arXiv 2211.10438), and shifted to fill 0 to 255. Weights
get a scale for each output, and the bias takes up their rounding error at the mean input. It needs only OpenVINO.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from toolret_beir.models.embedding.int8_layers import Convolutions, Products
from toolret_beir.models.embedding.openvino_runtime import import_openvino
from toolret_beir.models.embedding.vectors import Vectors

# How much of a channel's range is moved from its inputs to its weights.
_SMOOTHING = 0.85


@dataclass(frozen=True)
class Range:
    """Of each channel of a layer's input."""

    low: Vectors
    high: Vectors
    mean: Vectors


def input_ranges(graph: Any, texts: Iterable[list[int]]) -> list[Range]:
    """For each group of `_linear_layers`, over texts that are given as tokens."""
    openvino = import_openvino()
    ops, graph = openvino.opset13, graph.clone()
    reductions = (ops.reduce_min, ops.reduce_max, ops.reduce_mean)
    outputs = [reduce(layers[0].input_value(0), [0, 1]) for layers in _linear_layers(graph) for reduce in reductions]
    probe = openvino.Model(outputs, graph.get_parameters())
    run = openvino.Core().compile_model(probe, "CPU", {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": "NO"})
    by_text = [run([np.array([ids]), np.ones((1, len(ids)), dtype=np.int64)]).to_tuple() for ids in texts]
    seen = list(zip(*by_text, strict=True))
    return [
        Range(np.min(low, 0), np.max(high, 0), np.mean(mean, 0))
        for low, high, mean in zip(seen[::3], seen[1::3], seen[2::3], strict=True)
    ]


def quantised(graph: Any, ranges: list[Range], *, has_vnni: bool, spare_widest: bool) -> Any:
    """A copy in int8. The widest inputs, which follow the activation function, have the worst outliers."""
    graph, widest = graph.clone(), max(len(seen.low) for seen in ranges)
    form = Products() if has_vnni else Convolutions()
    for layers, seen in zip(_linear_layers(graph), ranges, strict=True):
        if not spare_widest or len(seen.low) < widest:
            _quantise(layers, seen, form)
    graph.validate_nodes_and_infer_types()
    return graph


def _linear_layers(graph: Any) -> list[list[Any]]:
    """Products of tokens with fixed weights. Those with one input, such as attention's three, are a group."""
    groups: dict[tuple[int, int], list[Any]] = {}
    for node in graph.get_ordered_ops():
        if node.get_type_name() != "MatMul" or node.get_attributes() != {"transpose_a": False, "transpose_b": True}:
            continue
        tokens, weights = node.input_value(0), node.input_value(1)
        if weights.get_node().get_type_name() == "Constant" and len(tokens.get_partial_shape()) == 3:
            groups.setdefault((tokens.get_node().get_instance_id(), tokens.get_index()), []).append(node)
    return list(groups.values())


def _quantise(layers: list[Any], seen: Range, form: Products | Convolutions) -> None:
    all_weights = [layer.input_value(1).get_node().data for layer in layers]
    step, zero = _input_grid(seen, np.abs(np.concatenate(all_weights)).max(0))
    inputs = form.levels(layers[0].input_value(0), step, zero)
    for layer, weights in zip(layers, all_weights, strict=True):
        scale = np.maximum(np.abs(weights * step).max(1, keepdims=True), 1e-12) / form.largest_weight
        rounded = np.round(weights * step / scale).astype(np.int8)
        bias = weights @ seen.mean - (rounded * scale) @ ((seen.mean - zero) / step)
        form.replace(layer, inputs, rounded, scale, bias)


def _input_grid(seen: Range, largest_weights: Vectors) -> tuple[Vectors, Vectors]:
    """For each channel, the distance between two levels, and the value of level 0."""
    spread = np.maximum(seen.high - seen.low, 1e-4)
    # A channel that the few calibration texts left quiet may be loud on others.
    step = np.maximum(spread, np.median(spread)) ** _SMOOTHING / (largest_weights + 1e-6) ** (1 - _SMOOTHING)
    step *= (spread / step).max() / 255
    return step, seen.mean - np.round(255 * (seen.mean - seen.low) / spread) * step
