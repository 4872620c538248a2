"""A command's `--help`: flags under the headings of their groups, and an example. Typer's own panels load slowly."""

from operator import itemgetter
from typing import Any

from typer.core import TyperCommand

from toolret_beir.commands import Command
from toolret_beir.core.options import Option


def with_grouped_help(command: Command) -> type[TyperCommand]:
    options = list(command.declared.values())

    class GroupedHelp(TyperCommand):
        def collect_usage_pieces(self, ctx: Any) -> list[str]:
            return [*(_spelling(option) for option in options if option.required), "[OPTIONS]"]

        def format_options(self, ctx: Any, formatter: Any) -> None:
            groups: dict[str, list[tuple[str, str]]] = {"Required": [], "Options": []}
            for option in options:
                title = "Required" if option.required else option.group
                groups.setdefault(title, []).append((_spelling(option), _explanation(option)))
            groups["Options"].append(("-h, --help", "Show this message."))
            for title, rows in filter(itemgetter(1), groups.items()):
                with formatter.section(title):
                    formatter.write_dl(rows)
            with formatter.section("Example"):
                formatter.write(f"  toolret-beir {command.name} {command.example}\n")

    return GroupedHelp


def _spelling(option: Option) -> str:
    value = "NAME" if option.flag.choices else option.flag.metavar
    if option.flag.argument:
        return value
    return option.switch.replace("/", " / ") if option.is_switch else f"--{option.key} {value}"


def _explanation(option: Option) -> str:
    sentences = [option.description]
    if option.flag.repeatable and not option.flag.argument:
        sentences.append("Repeatable.")
    default = option.parameter.default
    if not option.required and default not in (None, ()) and default is not False:
        sentences.append(f"Default: {'on' if default is True else default}.")
    return " ".join(sentences)
