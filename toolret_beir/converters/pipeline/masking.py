"""`--mask`: replacing private text in the queries, before they get their ids."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.literals import map_strings
from toolret_beir.core.private_text import mask, with_its_name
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

    def masked_field(name: str, value: Any) -> Any:
        if not isinstance(value, str | int):
            return map_strings(value, masked)
        text = with_its_name(name, value)
        return value if (replacement := masked(text)) == text else replacement.removeprefix(with_its_name(name, ""))

    for example in (example for source in sources for example in source.examples()):
        example.text = masked(example.text)
        if example.metadata:
            example.metadata = {name: masked_field(name, value) for name, value in example.metadata.items()}
    return dict(counts.most_common())


def mask_drops(drops: Iterable[Drop]) -> Iterator[Drop]:
    """A drop's detail may quote its row."""
    return (msgspec.structs.replace(drop, detail=mask(drop.detail)[0]) for drop in drops)
