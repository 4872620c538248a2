"""Prompts that the user can replace: TOML files of Jinja templates."""

from pathlib import Path
from typing import Any

import msgspec

from toolret_beir.core.errors import UsageError, first_line
from toolret_beir.core.files import StrPath, digest

TOOL_CHARS = 1500
"""How much of a tool a prompt holds."""

_PACKAGED = Path(__file__).parent / "prompts"


class _Demonstration(msgspec.Struct, forbid_unknown_fields=True):
    user: str
    assistant: str


class _Prompt(msgspec.Struct, forbid_unknown_fields=True):
    user: str
    system: str | None = None
    examples: list[_Demonstration] = []


class PromptFile:
    def __init__(self, default: str, source: StrPath | dict[str, Any] | None, **trial_values: Any) -> None:
        """Read a file, a `record`, or the packaged file called `default`. `trial_values` find its faults early."""
        from jinja2 import StrictUndefined, TemplateError
        from jinja2.sandbox import SandboxedEnvironment

        packaged = _PACKAGED / f"{default}.toml"
        try:
            if isinstance(source, dict):
                self.prompt = msgspec.convert(source, _Prompt)
            else:
                self.prompt = msgspec.toml.decode(Path(source or packaged).read_text("utf-8-sig"), type=_Prompt)
            environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
            self._system = environment.from_string(self.prompt.system or "")
            self._user = environment.from_string(self.prompt.user)
            self.messages(**trial_values)
        except (OSError, UnicodeError, msgspec.DecodeError, TemplateError) as error:
            raise UsageError(
                f"The prompt {source} cannot be used ({first_line(error)}). It may refer to {', '.join(trial_values)}; "
                f"start from a copy of {packaged}."
            ) from None

    def uses(self, variable: str) -> bool:
        from jinja2.meta import find_undeclared_variables

        parse = self._user.environment.parse
        return any(
            variable in find_undeclared_variables(parse(t)) for t in (self.prompt.system or "", self.prompt.user)
        )

    def record(self) -> Any:
        return msgspec.to_builtins(self.prompt)

    @property
    def fingerprint(self) -> str:
        return digest(self.record())

    def messages(self, **values: Any) -> list[dict[str, str]]:
        turns = [("system", self._system.render(values))] if self.prompt.system else []
        for example in self.prompt.examples:
            turns += [("user", example.user), ("assistant", example.assistant)]
        turns.append(("user", self._user.render(values)))
        return [{"role": role, "content": content.strip()} for role, content in turns]
