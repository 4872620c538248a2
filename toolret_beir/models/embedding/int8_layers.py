"""The two forms that a quantised linear layer takes in an OpenVINO graph."""

from typing import Any

import numpy as np

from toolret_beir.models.embedding.openvino_runtime import import_openvino
from toolret_beir.models.embedding.vectors import Vectors


class Products:
    """Linear layers as products of matrices, which is fastest with VNNI."""

    largest_weight = 127

    def levels(self, tokens: Any, step: Vectors, zero: Vectors) -> Any:
        return _levels(tokens, step, zero)

    def replace(self, layer: Any, inputs: Any, weights: Any, scale: Vectors, bias: Vectors) -> None:
        ops = import_openvino().opset13
        product = ops.matmul(inputs, _scaled(weights, scale), False, True)
        layer.output(0).replace(ops.add(product, _floats(bias)).output(0))


class Convolutions:
    """Linear layers as 1x1 convolutions of an image, whose pixels are the tokens.

    Without VNNI, OpenVINO multiplies matrices no faster in int8 than in floats, but it convolves twice as fast.
    """

    largest_weight = 63
    """Pairs of products are added in 16 bits, and larger ones would overflow."""

    def __init__(self) -> None:
        self._images: dict[int, Any] = {}
        """Each layer's output as an image, by the id of the node that gives it as tokens."""

    def levels(self, tokens: Any, step: Vectors, zero: Vectors) -> Any:
        ops, node = import_openvino().opset13, tokens.get_node()
        if (
            node.get_type_name() == "Gelu"
            and (source := node.input_value(0).get_node().get_instance_id()) in self._images
        ):
            # Between the two feed-forward layers, the widest tensor stays an image.
            activated = ops.gelu(self._images[source], node.get_attributes()["approximation_mode"])
            return _levels(activated, step[None, :, None, None], zero[None, :, None, None])
        return ops.transpose(ops.unsqueeze(_levels(tokens, step, zero), 0), [0, 3, 1, 2])

    def replace(self, layer: Any, inputs: Any, weights: Any, scale: Vectors, bias: Vectors) -> None:
        ops, width = import_openvino().opset13, len(bias)
        # Only one addition is fused with a convolution, so the layer's own bias joins ours.
        followers = [target.get_node() for target in layer.output(0).get_target_inputs()]
        if [node.get_type_name() for node in followers] == ["Add"]:
            own = followers[0].input_value(1).get_node()
            if own.get_type_name() == "Constant" and own.data.size == width:
                layer, bias = followers[0], bias + own.data.ravel()
        kernels = _scaled(weights[:, :, None, None].copy(), scale[:, :, None, None])
        image = ops.add(
            ops.convolution(inputs, kernels, [1, 1], [0, 0], [0, 0], [1, 1]), _floats(bias[None, :, None, None])
        )
        # Of the ways to turn it back, only this order of axes has a fast kernel.
        rows = ops.transpose(ops.reshape(image, [1, 1, width, -1], False), [0, 3, 1, 2])
        shape = ops.concat([ops.gather(ops.shape_of(inputs), [2, 3], 0), ops.constant(np.array([width], np.int64))], 0)
        tokens = ops.reshape(rows, shape, False)
        layer.output(0).replace(tokens.output(0))
        self._images[tokens.get_instance_id()] = image


def _floats(value: Any) -> Any:
    return import_openvino().opset13.constant(np.asarray(value, dtype=np.float32))


def _levels(values: Any, step: Vectors, zero: Vectors) -> Any:
    ops = import_openvino().opset13
    levels = ops.add(ops.multiply(values, _floats(1 / step)), _floats(-zero / step))
    return ops.fake_quantize(levels, *map(_floats, (0, 255, 0, 255)), 256)


def _scaled(weights: Any, scale: Vectors) -> Any:
    ops = import_openvino().opset13
    return ops.multiply(ops.convert(ops.constant(weights), "f32"), _floats(scale))
