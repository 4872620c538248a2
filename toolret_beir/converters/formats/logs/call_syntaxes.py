"""Calls that a model wrote into its text, in the syntax of its chat template."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toolret_beir.converters.formats.base import Skip
from toolret_beir.converters.formats.conversation import ARGUMENTS, Call
from toolret_beir.core.literals import structure_of

_NAME = r"[\w.:/-]{1,200}"

_BEFORE_A_NAME = {
    "Llama, Qwen Coder": r"<function=",
    "Claude, MiniMax": r"<(?:\w+:)?invoke name=\"",
    "gpt-oss": r"\bto=functions\.",
    "Kimi": r"<\|tool_call_begin\|>\s*(?:functions\.)?",
    "DeepSeek": r"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?",
    "Qwen-Agent": r"✿FUNCTION✿: *",
    "FunctionGemma": r"<start_function_call>call:",
}
_BEFORE_A_PAYLOAD = {
    "Hermes, GLM, Nemotron": r"(?i:<tool_?calls?>)",
    "Glaive": r"<function_?calls?>",
    "Mistral": r"\[TOOL_CALLS\]",
    "Llama": r"<\|python_tag\|>",
    "Granite, Phi, LFM": r"<\|tool_calls?(?:_start)?\|>",
    "Firefunction": r"\bfunctools(?=\[)",
    "InternLM": r"<\|action_start\|>\s*<\|plugin\|>",
    "Command R": r"<\|START_ACTION\|>",
    "Gemma": r"```tool_(?:code|call)s?",
}
_REACT = r"^[ *]*Action(?: \d+)?\**:\**"

_MARKER = re.compile(
    rf"(?P<named>{'|'.join(_BEFORE_A_NAME.values())})|(?P<payload>{'|'.join(_BEFORE_A_PAYLOAD.values())})|{_REACT}",
    re.MULTILINE,
)
_SIGNS_OF_A_CALL = ("<", "[", "{", "```", "✿", "Action", "to=")
_THINKING = "think|thinking|thought|reasoning|scratch_?pad|cot"
_REASONING = re.compile(
    rf"<({_THINKING})>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)|<\|channel\|>analysis<\|message\|>.*?(?:<\|end\|>|\Z)",
    re.DOTALL,
)
_FENCE = re.compile(r"\s*(?:```\w*\s*)?")
_CLOSING = re.compile(r"</|<\||```|\[/")
_LEADING_NAME = re.compile(r"""\[?\s*\{\s*["'](?:name|tool_name)["']\s*:\s*["']([^"'\n]+)["']""")
_NAME_AND_ARGUMENTS = re.compile(rf"({_NAME}?)(?:\.call)?\s*(?:\[ARGS\]|\[CALL_ID\]|\{{|<arg_key>|</tool_call>)")
_PYTHON_CALL = re.compile(
    r"""(?:print\()?([A-Za-z_][\w.-]{0,200}?)(?:\.call)?\(|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[()]"""
)
_OPENS_A_PYTHON_CALL = re.compile(r"\[?\s*[A-Za-z_][\w.-]{0,200}\(")
_KEYWORD_CALLS = re.compile(r"\[\s*[A-Za-z_][\w.-]{0,200}\(\s*\w+\s*=.*\)\s*\]", re.DOTALL)
_REACT_ACTION = re.compile(r"[ *`\"']*([^\n\[(*`\"']*)[^\n]*(\s*\**Action(?: \d+)? Input)?")
_ENDS_REACT = ("finish", "final answer", "none", "n/a", "")
_DECODER = json.JSONDecoder(strict=False)


def without_reasoning(text: str) -> str:
    # Some templates open the reasoning in the prompt, so that a reply only closes it.
    return _REASONING.sub("", text).rpartition("</think>")[2] if "<" in text or "[THINK]" in text else text


def calls_in_text(text: str, *, is_a_call: bool = False) -> list[Call | Skip]:
    """The calls in a reply that has lost its reasoning. If the log says that it `is_a_call`, it needs no marker."""
    if not is_a_call and not any(map(text.__contains__, _SIGNS_OF_A_CALL)):
        return []
    if not is_a_call and (unmarked := list(_unmarked(text))):
        return [*unmarked]
    found: list[Call | Skip] = []
    marker = _MARKER.search(text)
    while marker:
        # A marker inside a call's arguments is only text.
        following = _MARKER.search(text, _json_values(text, marker.end())[1])
        found += _calls_after(marker, text[marker.end() : following.start() if following else None], following is None)
        marker = following
    if is_a_call and not found:
        return [*_payload(text)] or [_unreadable("a call", text)]
    return found


def _calls_after(marker: re.Match[str], rest: str, is_last: bool) -> list[Call | Skip]:
    if marker.lastgroup is None:
        return [*_react(rest)]
    if marker.lastgroup == "named":
        name = re.match(_NAME, rest)
        return [Call(re.sub(r":\d+$", "", name[0]))] if name else [_unreadable(marker[0], rest)]
    if calls := _payload(rest):
        return [*calls]
    wraps_the_next = not is_last and not rest.strip()
    follows_a_word = marker.string.endswith((" ", "`"), 0, marker.start())
    is_only_mentioned = follows_a_word and not rest.lstrip().startswith(("{", "["))
    return [] if wraps_the_next or is_only_mentioned else [_unreadable(marker[0], rest)]


def _payload(text: str) -> list[Call]:
    """Calls as JSON, as Python literals, as Python calls, or as a name and then its arguments."""
    text = text[_after_fence(text, 0) :]
    values = _json_values(text, 0)[0] or [structure_of(_CLOSING.split(text, maxsplit=1)[0].strip())]
    if calls := list(_from_values(values)):
        return calls
    if names := _LEADING_NAME.findall(text) if _LEADING_NAME.match(text) else None:
        # Glaive's arguments are no JSON, and a reply may be cut off in them.
        return [Call(names[0])]
    if _OPENS_A_PYTHON_CALL.match(text):
        return [Call(name) for name in _python_calls(_CLOSING.split(text, maxsplit=1)[0])]
    return [Call(name[1])] if (name := _NAME_AND_ARGUMENTS.match(text)) else []


def _react(rest: str) -> Iterator[Call]:
    if values := _json_values(rest, 0)[0]:
        named = [{"name": value.get("action")} | value if isinstance(value, dict) else value for value in values]
        yield from (call for call in _from_values(named) if call.name.lower() not in _ENDS_REACT)
    elif (action := _REACT_ACTION.match(rest)) and (name := action[1].strip()).lower() not in _ENDS_REACT:
        yield Call(name, tentative=not action[2])


def _unmarked(text: str) -> Iterator[Call]:
    """A reply may be nothing but calls. It may as well be an answer in JSON, so it needs arguments to be sure."""
    text = text[_after_fence(text, 0) :].rstrip().removesuffix("```").rstrip()
    if text.startswith(("{", "[")):
        for call in _from_values(_json_values(text, 0)[0] or [structure_of(text)], need_arguments=True):
            call.tentative = "arguments" not in text
            yield call
        if _OPENS_A_PYTHON_CALL.match(text):
            yield from (Call(name, tentative=not _KEYWORD_CALLS.fullmatch(text)) for name in _python_calls(text))


def _from_values(values: list[Any], *, need_arguments: bool = False) -> Iterator[Call]:
    for value in values:
        value = value.get("tool_calls", value) if isinstance(value, dict) else value
        for record in value if isinstance(value, list) else [value]:
            if isinstance(record, dict) and not (need_arguments and record.keys().isdisjoint((*ARGUMENTS, "function"))):
                try:
                    yield Call.from_record(record, "text")
                except Skip:
                    continue


def _json_values(text: str, at: int) -> tuple[list[Any], int]:
    """The objects and lists that follow one another from here, and where they end."""
    values = []
    while text.startswith(("{", "["), start := _after_fence(text, at + text.startswith((";", ","), at))):
        try:
            value, at = _DECODER.raw_decode(text, start)
        except ValueError:
            break
        values.append(value)
    return values, at


def _python_calls(text: str) -> Iterator[str]:
    depth = 0
    for token in _PYTHON_CALL.finditer(text):
        if token[1] and depth <= 0:
            depth = 0
            yield token[1]
        depth += token[0].endswith("(") - (token[0] == ")")


def _after_fence(text: str, at: int) -> int:
    found = _FENCE.match(text, at)
    return found.end() if found else at


def _unreadable(marker: str, rest: str) -> Skip:
    return Skip("unreadable_call", f"no tool's name can be read in {marker.strip()} {' '.join(rest.split())[:60]!r}")
