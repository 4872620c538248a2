"""The contrastive loss, which scores each query of a batch against all the batch's tools."""

from collections.abc import Sequence
from typing import Any

import torch

from toolret_beir.models.embedding.vectors import batches_by_length

POSITIVE, NEGATIVE, HIDDEN = 1, 0, -1

_SCALE = 14.0  # Chosen on the dev split and the tuning catalogues.
_CPU_TOKENS_PER_PASS, _GPU_TOKENS_PER_PASS = 768, 16384


class MaskedContrastiveLoss(torch.nn.Module):
    """InfoNCE for each positive against the query's negatives alone. A query counts once, however many it has.

    The labels say what each tool is to each query: a positive, a negative, or hidden from it.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, features: Sequence[dict[str, Any]], labels: torch.Tensor) -> torch.Tensor:
        queries, tools = map(self._embed, features)
        with torch.autocast(queries.device.type, enabled=False):
            scores = _SCALE * queries @ tools.T
        # A finite mask, since a query may have no negative at all.
        rivals = scores.masked_fill(labels != NEGATIVE, -1e4).logsumexp(1, keepdim=True)
        is_positive = labels == POSITIVE
        return ((torch.nn.functional.softplus(rivals - scores) * is_positive).sum(1) / is_positive.sum(1)).mean()

    def _embed(self, features: dict[str, Any]) -> torch.Tensor:
        """Unit vectors. Texts go through in groups of like length, since padding would be most of the work."""
        mask = features.get("attention_mask")
        if mask is None:
            return torch.nn.functional.normalize(self.model(features)["sentence_embedding"].float())
        budget = _CPU_TOKENS_PER_PASS if mask.device.type == "cpu" else _GPU_TOKENS_PER_PASS
        groups = list(batches_by_length(mask.sum(1).tolist(), budget))
        parts = []
        for rows in groups:
            used = mask[rows].any(0)
            trimmed = {
                key: value[rows][:, used]
                for key, value in features.items()
                if getattr(value, "shape", None) == mask.shape
            }
            parts.append(self.model(features | trimmed)["sentence_embedding"])
        order = torch.tensor([row for rows in groups for row in rows]).argsort()
        return torch.nn.functional.normalize(torch.cat(parts)[order].float())
