"""Options that are declared once. A function's keywords, its flags, its recipe keys and its docs all follow."""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, ClassVar, Concatenate, ParamSpec, TypeVar, get_args

from toolret_beir.core.errors import UsageError, check_choice

Keywords = ParamSpec("Keywords")
Checked = TypeVar("Checked", bound="Options")
Result = TypeVar("Result")
Owner = TypeVar("Owner")


@dataclass(frozen=True)
class Flag:
    """Describes an option, as in `top_k: Annotated[int, Flag("How many to keep.", least=1)] = 100`."""

    help: str
    metavar: str = "N"
    choices: Collection[str] = ()
    least: float | None = None
    repeatable: bool = False
    argument: bool = False
    """Whether the command takes it by position."""
    in_python: str = ""
    """What only a caller from Python needs to know."""


@dataclass(frozen=True)
class Option:
    parameter: inspect.Parameter
    flag: Flag
    group: str

    @property
    def key(self) -> str:
        """Its name in a recipe and, after two hyphens, on the command line."""
        return self.parameter.name.replace("_", "-")

    @property
    def required(self) -> bool:
        return self.parameter.default is inspect.Parameter.empty

    @property
    def is_switch(self) -> bool:
        return self.parameter.annotation in (bool, bool | None)

    @property
    def switch(self) -> str:
        return f"--{self.key}" if self.parameter.default is False else f"--{self.key}/--no-{self.key}"

    @property
    def description(self) -> str:
        choices = f" One of: {', '.join(self.flag.choices)}." if self.flag.choices else ""
        meaning, marker, default = self.flag.help.partition(" Default:")
        return meaning + choices + marker + default

    def check(self, value: Any) -> None:
        if value is self.parameter.default or callable(value):
            return
        if self.flag.choices:
            for item in value if self.flag.repeatable and not isinstance(value, str) else [value]:
                check_choice(f"--{self.key}", item, self.flag.choices)
        if self.flag.least is not None and not value >= self.flag.least:
            raise UsageError(f"--{self.key} must be at least {self.flag.least}, not {value}.")


@dataclass(frozen=True)
class Options:
    """A group of options that checks itself when it is made. Groups combine by inheritance."""

    TITLE: ClassVar[str] = "Options"
    """The heading in `--help` of the options that this class adds."""

    def __post_init__(self) -> None:
        for name, option in self.declared().items():
            option.check(getattr(self, name))

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        options = {}
        for name, parameter in inspect.signature(cls).parameters.items():
            value_type, flag = get_args(parameter.annotation)
            owner = next(base for base in cls.__mro__ if name in inspect.get_annotations(base))
            options[name] = Option(parameter.replace(annotation=value_type), flag, vars(owner).get("TITLE", "Options"))
        return options

    def values_of(self, group: type["Options"]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in group.declared()}


def takes(
    options: Callable[Keywords, Checked],
) -> Callable[[Callable[[Checked], Result]], Callable[Keywords, Result]]:
    """Turn a function of one options object into a public one, with a documented argument for each option."""

    def decorate(step: Callable[[Checked], Result]) -> Callable[Keywords, Result]:
        @wraps(step)
        def public(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
            return step(options(*arguments, **keywords))

        _show_arguments(public, options)
        return public

    return decorate


def built_from(
    options: Callable[Keywords, Checked],
) -> Callable[[Callable[[Owner, Checked], None]], Callable[Concatenate[Owner, Keywords], None]]:
    """As `takes`, for a class's `__init__`."""

    def decorate(build: Callable[[Owner, Checked], None]) -> Callable[Concatenate[Owner, Keywords], None]:
        @wraps(build)
        def public(self: Owner, /, *arguments: Keywords.args, **keywords: Keywords.kwargs) -> None:
            build(self, options(*arguments, **keywords))

        _show_arguments(public, options)
        return public

    return decorate


def _show_arguments(public: Any, options: Any) -> None:
    """In the signature and the docstring, put each option in place of the last parameter."""
    declared, signature = options.declared(), inspect.signature(public)
    parameters = [option.parameter for option in declared.values()]
    public.__signature__ = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *parameters])
    public.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": signature.return_annotation}
    summary, sections = re.split("(?=Returns:|Raises:)", inspect.getdoc(public) or "", maxsplit=1)
    public.__doc__ = f"{summary}{_args_section(declared)}\n\n{sections}"


def _args_section(declared: dict[str, Option]) -> str:
    entries = (f"{name}: {option.description} {option.flag.in_python}" for name, option in declared.items())
    wrapper = textwrap.TextWrapper(100, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False)
    return "\n".join(["Args:", *map(wrapper.fill, entries)])
