"""The dataset card."""

import re
from pathlib import Path
from typing import Any

from toolret_beir.dataset.manifest import Manifest, SourceRecord
from toolret_beir.publishing.licensing import card_license, rights_concerns
from toolret_beir.publishing.staging import Layout
from toolret_beir.sources.known import KNOWN_SOURCES
from toolret_beir.sources.locating import HUB_PREFIX

CARD = "README.md"

_BEGIN = "<!-- toolret-beir: each push rewrites the text from here. Write your own above or below it. -->"
_END = "<!-- toolret-beir: end -->"
_OURS = re.compile(rf"^{re.escape(_BEGIN)}$.*?^{re.escape(_END)}$", re.DOTALL | re.MULTILINE)
_HEADER = re.compile(r"\A\s*---\n(.*?)^---$\n?", re.DOTALL | re.MULTILINE)


def write_card(layout: Layout, repo_id: str, previous: str = "") -> str:
    """The card, keeping whatever a person added to the `previous` one: text outside our markers, and header keys."""
    import yaml

    previous = previous.replace("\r\n", "\n").removeprefix("\ufeff")
    theirs: Any = None
    if found := _HEADER.match(previous):
        previous = previous[found.end() :]
        try:
            theirs = yaml.safe_load(found[1])
        except yaml.YAMLError:
            previous = f"```yaml\n{found[1]}```\n{previous}"
    header = theirs if isinstance(theirs, dict) else {}
    # These would describe the old files, or qualify the old licence.
    header = {
        key: value for key, value in header.items() if key not in ("dataset_info", "license_name", "license_link")
    }
    header |= _header(layout, header)

    ours = f"{_BEGIN}\n\n{_body(layout, repo_id).strip()}\n\n{_END}"
    above, below = _OURS.split(previous, maxsplit=1) if _OURS.search(previous) else ("", previous)
    text = "\n\n".join(filter(None, (above.strip(), ours, below.strip())))
    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---\n\n{text}\n"


def _header(layout: Layout, theirs: dict[str, Any]) -> dict[str, Any]:
    def with_theirs(key: str, ours: list[str]) -> list[Any]:
        added = theirs.get(key) or []
        return ours + [item for item in (added if isinstance(added, list) else [added]) if item not in ours]

    configs = [
        {"config_name": config, "data_files": [{"split": split, "path": paths} for split, paths in splits.items()]}
        for config, splits in layout.files.items()
    ]
    return {
        "license": card_license(layout.dataset.manifest.sources),
        "task_categories": with_theirs("task_categories", ["text-retrieval"]),
        "tags": with_theirs("tags", ["tool-retrieval", "beir", "toolret-beir"]),
        "configs": configs,
    }


def _body(layout: Layout, repo_id: str) -> str:
    from jinja2 import Environment, StrictUndefined

    manifest = layout.dataset.manifest
    # Every value is escaped unless the template wraps it in `verbatim`, so no field can be forgotten.
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_inert)
    environment.filters["verbatim"] = _Verbatim
    template = environment.from_string(Path(__file__).with_name("card.md.jinja").read_text("utf-8"))
    origins = (KNOWN_SOURCES.get(source.known_as or "") for source in manifest.sources)
    lookalikes = (KNOWN_SOURCES.get(s.format) for s in manifest.sources if not s.known_as and not s.license)
    splits = list(layout.dataset.qrels)
    return template.render(
        repo=repo_id,
        layout=layout,
        manifest=manifest,
        split="test" if "test" in splits else splits[-1] if splits else None,
        mined=manifest.negatives.get(layout.set or ""),
        rights_concerns=rights_concerns(manifest.sources),
        origins=(known := list(dict.fromkeys(filter(None, origins)))),
        lookalikes=[source for source in dict.fromkeys(filter(None, lookalikes)) if source not in known],
        recipe=_indented(rebuilding_recipe(manifest, layout, repo_id)),
    )


class _Verbatim(str):
    """Text of ours, or checked, that goes into the card as it is."""


def _inert(value: Any) -> str:
    """A value as one line in which Markdown and HTML see only letters."""
    if isinstance(value, _Verbatim):
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    special = r"[\\`*\[\]<>|&#~$!{}@]|:(?=//)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda match: f"&#{ord(match[0])};", " ".join(str(value).split()))


def _indented(code: str) -> str:
    """An indented block, which unlike a fence cannot be closed from inside."""
    return "\n".join(f"    {line}".rstrip() for line in code.splitlines())


def rebuilding_recipe(manifest: Manifest, layout: Layout, repo_id: str) -> str:
    import tomli_w

    settings = dict(manifest.settings)
    if "exclude" in settings:
        settings["exclude"] = [record["name"] for record in settings["exclude"]]
    if catalogues := [_address(source) for source in manifest.sources if source.options.get("tools")]:
        settings["tools"] = catalogues
        settings["column"] = next(s.options.get("column", []) for s in manifest.sources if s.options.get("tools"))
    sources = [
        {"name": source.name, "path": _address(source), "license": source.license} | source.options
        for source in manifest.sources
        if not source.options.get("tools")
    ]
    recipe: dict[str, Any] = {
        "sources": list(map(_present, sources)),
        "convert": {"out": repo_id.split("/")[-1]} | settings,
    }
    if (mined := manifest.negatives.get(layout.set or "")) and mined.settings:
        revision = mined.model.get("revision")
        old_names = {new: old for old, new in layout.renames.items()}
        recipe["mine-negatives"] = _present(
            {"model": f"{mined.model['name']}@{revision}" if revision else mined.model["name"], "set": layout.set}
            | {"split": [old_names.get(split, split) for split in mined.splits]}
            | {key: mined.model[key] or None for key in ("query_prompt", "document_prompt")}
            | {key: value for key, value in mined.settings.items() if key != "view_version"}
        )
    renames = [f"{old}={new}" for old, new in layout.renames.items()]
    recipe["push"] = _present(
        {"repo": repo_id, "view": layout.view, "set": layout.set, "rename_split": renames or None}
    )
    return tomli_w.dumps(recipe)


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in fields.items() if value is not None}


def _address(source: SourceRecord) -> str:
    """Where a reader finds the source: on the Hub, or under its name beside the recipe."""
    if len(source.hub) == 1:
        ((repo_id, commit),) = source.hub.items()
        return f"{HUB_PREFIX}{repo_id}@{commit}/{source.inside}".rstrip("/")
    return source.known_as or source.name if source.hub else source.inside or source.name
