"""`--mask`: replacing private text in the queries, before they get their ids."""

from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.private_text import map_fields, mask
from toolret_beir.core.records import Drop


def mask_queries(sources: list[Source]) -> dict[str, int]:
    """Mask their text and metadata in place. Returns how many values of each kind the distinct texts held."""
    counts: Counter[str] = Counter()
    changed: dict[str, str] = {}

    def masked(text: str) -> str:
        if text not in changed:
            replacement, kinds = mask(text)
            if kinds:
                changed[text] = replacement
                counts.update(kinds)
        return changed.get(text, text)

    for example in (example for source in sources for example in source.examples()):
        example.text = masked(example.text)
        if example.metadata:
            example.metadata = map_fields(example.metadata, masked)
    return dict(counts.most_common())


def mask_drops(drops: Iterable[Drop]) -> Iterator[Drop]:
    """A drop's detail may quote its row."""
    return (msgspec.structs.replace(drop, detail=mask(drop.detail)[0]) for drop in drops)
