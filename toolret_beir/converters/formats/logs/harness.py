"""Taking out of a user's message what an agent's harness put there."""

import re

_ADDED = (
    r"system[-_]reminder|ide_\w+|command-(?:name|message)|local-command-\w+|user-prompt-submit-hook|task-notification"
    r"|environment_(?:details|context|info)|workspace_info|user_instructions|custom_instructions|user_info|INSTRUCTIONS"
    r"|additional_data|attached_files|attachments|project_layout|git_status|editorContext|reminderInstructions"
    r"|current_datetime|turn_aborted|tool_response|tool_result|function_results?"
)
_BLOCK = re.compile(
    rf"<({_ADDED})(?:\s[^<>]*)?>.*?(?:</\1>|\Z)|</?command-args>|\[Request interrupted by user[^\]\n]*\]"
    r"|\[TOOL_RESULTS\].*?(?:\[/TOOL_RESULTS\]|\Z)|\A# AGENTS\.md instructions for [^\n]*",
    re.DOTALL,
)
_WRAPPED = re.compile(r"(?:\A|(?<=[\n>]))\s*<(user_query|user_message|userRequest|task)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_RESULT = re.compile(r"<(?:tool_response|tool_result|function_results?)>|\[TOOL_RESULTS\]")
_OBSERVATION = re.compile(r"\s*Observation(?: \d+)?:")


def users_own_words(text: str) -> str:
    """Tags that are not known to be a harness's are the user's, and stay."""
    if "<" not in text and "[" not in text:
        return text
    text = _BLOCK.sub("", text)
    wrapped = [words.strip() for _, words in _WRAPPED.findall(text)]
    return "\n".join(wrapped) if wrapped and text.lstrip().startswith("<") else text


def results_in(text: str) -> list[str]:
    """The tools' results that a template returned in the user's role."""
    return _RESULT.split(text)[1:] if "<" in text or "[" in text else []


def observation_in(text: str) -> str | None:
    """ReAct's result, which is the whole message."""
    return text[found.end() :] if (found := _OBSERVATION.match(text)) else None
