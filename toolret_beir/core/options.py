"""Options that are declared once. A function's keywords, its flags, its recipe keys and its docs all follow."""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, ClassVar, Self, TypeVar, get_args

from toolret_beir.core.errors import UsageError, check_choice

Checked = TypeVar("Checked", bound="Options")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Flag:
    """Describes an option, as in `top_k: Annotated[int, Flag("How many to keep.", least=1)] = 100`."""

    help: str
    metavar: str = "N"
    choices: Collection[str] = ()
    unlisted_choices: Collection[str] = ()
    """Accepted too, but left out of the help."""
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
                check_choice(f"--{self.key}", item, self.flag.choices, self.flag.unlisted_choices)
        if self.flag.least is not None and not value >= self.flag.least:
            raise UsageError(f"--{self.key} must be at least {self.flag.least}, not {value}.")


@dataclass(frozen=True)
class Options:
    """Options that travel together, and check themselves when they are made.

    A field is an option, or another such group. Users see one flat list, which `declared` gives and `of` takes.
    """

    TITLE: ClassVar[str] = "Options"
    """The heading in `--help` of this class's own options."""

    def __post_init__(self) -> None:
        for name, option in self._fields().items():
            if isinstance(option, Option):
                option.check(getattr(self, name))

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        """All its options and its groups' options, by name. Those that may be passed by position come first."""
        options: dict[str, Option] = {}
        for name, field in cls._fields().items():
            options |= {name: field} if isinstance(field, Option) else field.declared()
        return dict(sorted(options.items(), key=lambda item: item[1].parameter.kind))

    @classmethod
    def of(cls, *arguments: Any, **keywords: Any) -> Self:
        signature = inspect.Signature([option.parameter for option in cls.declared().values()])
        try:
            given = signature.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{cls.__name__}: {error}") from None
        values: dict[str, Any] = {}
        for name, field in cls._fields().items():
            if not isinstance(field, Option):
                values[name] = field.of(**{key: given[key] for key in field.declared() if key in given})
            elif name in given:
                # An option is read more than once, which would leave a generator empty.
                values[name] = list(given[name]) if isinstance(given[name], Iterator) else given[name]
        return cls(**values)

    def flat(self) -> dict[str, Any]:
        """What `of` would make these options of."""
        values: dict[str, Any] = {}
        for name, field in self._fields().items():
            values |= {name: getattr(self, name)} if isinstance(field, Option) else getattr(self, name).flat()
        return values

    def changed(self, **values: Any) -> Self:
        return self.of(**self.flat() | values)

    @classmethod
    @cache
    def _fields(cls) -> dict[str, "Option | type[Options]"]:
        fields: dict[str, Option | type[Options]] = {}
        for name, parameter in inspect.signature(cls).parameters.items():
            if declaration := get_args(parameter.annotation):
                fields[name] = Option(parameter.replace(annotation=declaration[0]), declaration[1], cls.TITLE)
            else:
                fields[name] = parameter.annotation
        return fields


def takes(options: type[Checked]) -> Callable[[Callable[[Checked], Result]], Callable[..., Result]]:
    """Turn a function of one options object into a public one, with a documented argument for each option."""

    def decorate(step: Callable[[Checked], Result]) -> Callable[..., Result]:
        @wraps(step)
        def public(*arguments: Any, **keywords: Any) -> Result:
            return step(options.of(*arguments, **keywords))

        _show_arguments(public, options)
        return public

    return decorate


def built_from(options: type[Checked]) -> Callable[[Callable[[Any, Checked], None]], Callable[..., None]]:
    """As `takes`, for a class's `__init__`."""

    def decorate(build: Callable[[Any, Checked], None]) -> Callable[..., None]:
        @wraps(build)
        def public(self: Any, /, *arguments: Any, **keywords: Any) -> None:
            build(self, options.of(*arguments, **keywords))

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
