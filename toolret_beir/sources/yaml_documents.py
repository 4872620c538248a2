"""YAML, read as the JSON that it stands for."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.literals import MAX_NESTING, MAX_RECORD_CHARS, TOO_LARGE
from toolret_beir.sources.json_stream import Numbered

# The loader needs about 600 bytes for each.
_MAX_VALUES = 2_000_000
_JSON_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]{0,30})",
    "float": r"-?[0-9]+\.[0-9]+([eE][-+][0-9]+)?",
    "merge": "<<",
}


class NotYaml(ToolretError):
    """A file that is named as YAML and cannot be read as it."""


def is_yaml(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".yaml", ".yml"))


def read_yaml(text: IO[str], path: Path) -> Iterator[Numbered]:
    import yaml

    # YAML 1.1 would read dates as dates, 12:30 as a number, and a parameter called `on` as True.
    loader: Any = type("Loader", (yaml.CSafeLoader,), {"yaml_implicit_resolvers": {}})
    for kind, pattern in _JSON_SCALARS.items():
        loader.add_implicit_resolver(f"tag:yaml.org,2002:{kind}", re.compile(f"(?:{pattern})$"), None)
    content = text.read(MAX_RECORD_CHARS + 1)
    try:
        if len(content) > MAX_RECORD_CHARS:
            raise ValueError(TOO_LARGE)
        _check_expanded_size(content)
        documents = [_as_json(document) for document in yaml.load_all(content, loader) if document is not None]
    except Exception as error:  # A bad tag raises whatever its constructor happens to.
        problem = "it nests too deep" if isinstance(error, RecursionError) else " ".join(str(error).split())[:300]
        raise NotYaml(f"{path} cannot be read as YAML: {problem}. Fix it, or save it as JSON.") from None
    return enumerate(
        (row for document in documents for row in (document if isinstance(document, list) else [document])), 1
    )


def _check_expanded_size(content: str) -> None:
    """Aliases let a small file stand for an endless one, so it is measured before anything is built."""
    import yaml

    values = characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(content, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = opened.pop()
            anchored[anchor] = values - values_before, characters - characters_before
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.ScalarEvent):
                anchored[event.anchor] = 1, len(event.value)
            more_values, more_characters = anchored.get(event.anchor, (1, 0))
            values, characters = values + more_values, characters + more_characters
        if len(opened) > 2 * MAX_NESTING:
            raise RecursionError
        if values > _MAX_VALUES:
            raise ValueError(f"with its aliases expanded, it has more than {_MAX_VALUES:,} values")
        if characters > MAX_RECORD_CHARS:
            raise ValueError(f"with its aliases expanded, {TOO_LARGE}")


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    is_json = value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_json else str(value)
