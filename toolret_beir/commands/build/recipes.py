"""Reading a recipe, and checking all of it before any step runs."""

import difflib
import tomllib
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from toolret_beir.commands.convert.options import ConvertOptions
from toolret_beir.commands.export.options import ExportOptions
from toolret_beir.commands.instruct.options import InstructOptions
from toolret_beir.commands.mine_negatives.options import MineOptions
from toolret_beir.commands.push.options import PushOptions
from toolret_beir.converters.pipeline.source_spec import SourceSpec
from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.files import as_list_of
from toolret_beir.core.options import Options
from toolret_beir.sources.known import KNOWN_SOURCES

DEMO = Path(__file__).parents[2] / "demo" / "demo.toml"

STEPS: dict[str, type[Options]] = {
    "convert": ConvertOptions,
    "instruct": InstructOptions,
    "mine-negatives": MineOptions,
    "export": ExportOptions,
    "push": PushOptions,
}

# A recipe cannot set these, because `build` does. The values stand in while a table is checked.
_GIVEN_BY_BUILD = {"sources": "source", "directory": "folder"}
_PATHS = ("out", "cache_dir", "stage_dir", "prompt", "judge_prompt")
_PATHS_OR_HUB_NAMES = ("model", "sample_model", "cross_encoder", "judge")


@dataclass
class Recipe:
    sources: list[dict[str, Any]]
    steps: dict[str, dict[str, Any]]
    """The keyword arguments of each step that has a table."""


def read_recipe(path: Path, overrides: Mapping[str, str]) -> Recipe:
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError:
        raise ToolretError(f"There is no recipe at {path}. Name a TOML file, or `demo`.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not TOML: {error}.") from None
    try:
        _check_keys(tables, ["sources", *STEPS], "the recipe")
        steps = {name: _read_step(name, tables[name], path.parent) for name in STEPS if name in tables}
        recipe = Recipe(_read_sources(tables.get("sources")), {"convert": {}} | steps)
        _locate_sources(recipe, path.parent, overrides)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return recipe


def _check_keys(table: Any, known: Sequence[str], place: str) -> None:
    if not isinstance(table, dict):
        raise UsageError(f"{place} must be a table.")
    for key in table:
        if key.replace("_", "-") not in known or (key not in known and place == "the recipe"):
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It takes: {', '.join(known)}."
            raise UsageError(f"{place} has the unknown key {key!r}. {hint}")


def _read_sources(tables: Any) -> list[dict[str, Any]]:
    if not isinstance(tables, list) or not tables:
        raise UsageError("it needs at least one [[sources]] table, with a `path`.")
    for number, table in enumerate(tables, 1):
        _check_keys(table, SourceSpec.__struct_fields__, f"[[sources]] number {number}")
        try:
            msgspec.convert(table, SourceSpec)
        except msgspec.ValidationError as error:
            raise UsageError(f"[[sources]] number {number}: {error}.") from None
    return tables


def _read_step(name: str, table: Any, folder: Path) -> dict[str, Any]:
    declared = STEPS[name].declared()
    settable = {key: option for key, option in declared.items() if key not in _GIVEN_BY_BUILD}
    _check_keys(table, [option.key for option in settable.values()], f"[{name}]")
    values = {key.replace("-", "_"): value for key, value in table.items()}
    for key, value in values.items():
        if not _fits(value, settable[key].parameter.annotation):
            raise UsageError(f"[{name}] {settable[key].key} cannot be {value!r}. See `toolret-beir {name} --help`.")
        if key in _PATHS or (key in _PATHS_OR_HUB_NAMES and (folder / Path(value).expanduser()).is_dir()):
            values[key] = str(folder / Path(value).expanduser())

    complete = {key: value for key, value in _GIVEN_BY_BUILD.items() if key in declared} | values
    if name == "convert":
        complete.setdefault("out", "folder")
    for key, option in settable.items():
        if option.required and key not in complete:
            raise UsageError(f"[{name}] needs the key {option.key!r}.")
    STEPS[name].of(**complete)
    return values


def _fits(value: Any, annotation: Any) -> bool:
    """Whether a TOML value has a type that a parameter takes."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Sequence:
        return isinstance(value, list) and all(_fits(item, arguments[0]) for item in value)
    if origin is Mapping:
        return isinstance(value, dict) and all(_fits(item, arguments[1]) for item in value.values())
    if origin in (typing.Union, type(int | None)):
        return any(_fits(value, argument) for argument in arguments)
    return type(value) is annotation or (annotation is float and type(value) is int)


def _locate_sources(recipe: Recipe, folder: Path, overrides: Mapping[str, str]) -> None:
    """Make paths relative to the recipe, and apply `--source` to sources and to excluded datasets."""
    names = []

    def located(name: str, path: str) -> str:
        names.append(name)
        if name in overrides:
            return overrides[name]
        local = folder / Path(path).expanduser()
        on_hub = path.startswith("hf://") or (path in KNOWN_SOURCES and KNOWN_SOURCES[path].repos)
        return path if on_hub and not local.exists() else str(local)

    for source in recipe.sources:
        name = source.get("name") or Path(source["path"]).stem
        if name in overrides:
            source["name"] = name
        source["path"] = located(name, source["path"])
    options = recipe.steps["convert"]
    for key in ("exclude", "tools"):
        options[key] = [located(Path(path).stem, path) for path in as_list_of(options.get(key))]
    for name in overrides.keys() - set(names):
        raise UsageError(f"--source names {name!r}, and its sources are: {', '.join(names)}.")
