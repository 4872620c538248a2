"""Leaving the lowest layers as they are, so that a step neither keeps their outputs nor goes back through them."""

from itertools import takewhile
from typing import Any

import torch


def freeze_lowest_layers(network: Any, share: float) -> None:
    """Freeze this share of a transformer's layers, and the embeddings below them. The top layer always learns."""
    depth = getattr(network.config, "num_hidden_layers", 0)
    stacks = (module for module in network.modules() if isinstance(module, torch.nn.ModuleList))
    layers = next((stack for stack in stacks if len(stack) == depth), None)
    if layers and (count := min(round(share * depth), depth - 1)):
        first_to_learn = next(layers[count].parameters())
        for parameter in takewhile(lambda parameter: parameter is not first_to_learn, network.parameters()):
            parameter.requires_grad = False
