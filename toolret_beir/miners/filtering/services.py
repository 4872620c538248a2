"""How alike two tools' vectors are, once what they merely share with their surroundings is taken out.

Siblings, the tools of one service, share its blurb, its prefix and its parameters, and so lie close whatever they do.
They are compared about their service's centre, and other tools about the catalogue's. That also puts all embedders on
one scale, though unrelated texts have a cosine of 0.03 under MiniLM and of 0.78 under e5.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.retrieval.ranking import Numbers, Scores

_IMAGINED_TOOLS = 2
"""They steady the centre of a few: a service's towards the catalogue's, and a catalogue's towards zero."""
_PAIRS_PER_GATHER = 512


class Services:
    def __init__(self, services: Sequence[Hashable], vectors: Vectors) -> None:
        """`services` has each tool's, or something false where it is not known."""
        numbers = {service: number for number, service in enumerate(dict.fromkeys(filter(None, services)), 1)}
        self._service, self._vectors = np.array([numbers.get(service, 0) for service in services]), vectors
        self._sizes = np.bincount(self._service)
        self.centre = vectors.sum(0) / (len(vectors) + _IMAGINED_TOOLS)
        members = csr_array((np.ones(len(vectors), np.float32), (self._service, np.arange(len(vectors)))))
        centres = (members @ vectors + _IMAGINED_TOOLS * self.centre) / (self._sizes[:, None] + _IMAGINED_TOOLS)
        # Row 0 is about the catalogue's centre, and row 1 about that of the tool's service.
        tools = np.arange(len(vectors))
        self._to_centre = np.array(
            [np.einsum("td,d->t", vectors, self.centre), cosines(vectors, tools, centres, self._service)]
        )
        self._centre_squared = np.array(
            [np.full(len(vectors), (self.centre**2).sum()), (centres**2).sum(1)[self._service]]
        )
        self._distance = np.sqrt(np.maximum(1 - 2 * self._to_centre + self._centre_squared, 1e-6))

    def are_siblings(self, tools: Numbers, others: Numbers) -> NDArray[np.bool_]:
        siblings: NDArray[np.bool_] = (self._service[tools] == self._service[others]) & (self._service[tools] > 0)
        return siblings

    def size(self, tools: Numbers) -> Numbers:
        sizes: Numbers = self._sizes[self._service[tools]]
        return sizes

    def similarity(self, tools: Numbers, others: Numbers) -> Scores:
        """The cosine of the two vectors, each less the centre."""
        about = self.are_siblings(tools, others).astype(int)
        product = cosines(self._vectors, tools, self._vectors, others) + self._centre_squared[about, tools]
        product -= self._to_centre[about, tools] + self._to_centre[about, others]
        similarity: Scores = product / (self._distance[about, tools] * self._distance[about, others])
        return similarity

    def cosine_at(self, similarity: float) -> float:
        """About the plain cosine of two tools that have this similarity."""
        unrelated = float(self._centre_squared[0, 0])
        return unrelated + similarity * (1 - unrelated)


def cosines(vectors: Vectors, rows: Numbers, other_vectors: Any, other_rows: Numbers) -> Scores:
    found = np.empty(len(rows))
    for start in range(0, len(rows), _PAIRS_PER_GATHER):
        part = slice(start, start + _PAIRS_PER_GATHER)
        found[part] = np.einsum("pd,pd->p", vectors[rows[part]], other_vectors[other_rows[part]])
    return found
