"""Minimal pairs: two tools written from one template, with one thing changed.

They are the best negatives, and by every measure of similarity they look like rewordings. But an author who copies a
tool's documentation and changes a word of its name means another tool, while a rewording changes the whole text.
"""

from itertools import permutations, product

from toolret_beir.miners.filtering.words import PADDING, ToolWords, Words, words_of

# Shares of word pairs in common. Turning a phrase round breaks more of them than changing a word does.
_TEMPLATE_WITH_A_CHANGE = 0.5
_TEMPLATE_WITH_A_REVERSAL = 0.3
_STOCK_PHRASE = 3
"""The words in a description that any two authors may hit on, such as "The city name"."""
_NEGATIONS = ("un", "de", "dis", "non", "in")
_OPPOSITES = frozenset(
    frozenset(words_of(pair))
    for pair in [
        "to/from",
        "on/off",
        "up/down",
        "in/out",
        "asc/desc",
        "ascending/descending",
        "min/max",
        "minimum/maximum",
        "first/last",
        "next/previous",
        "before/after",
        "enable/disable",
        "start/stop",
        "open/close",
        "add/remove",
        "create/delete",
        "read/write",
        "allow/block",
        "buy/sell",
        "push/pull",
        "import/export",
        "upload/download",
        "encode/decode",
        "encrypt/decrypt",
        "increase/decrease",
        "followers/following",
    ]
)
_OPPOSED_WORDS = frozenset(words for pair in _OPPOSITES if min(map(len, pair)) > 2 for words in permutations(pair))
"""The shortest, such as `to` and `from`, are opposites only in names that are otherwise the same."""
_HAVE_OPPOSITES = frozenset(word for word, _ in _OPPOSED_WORDS)
_CONNECTORS = frozenset(("to", "2", "in", "per", "zu", "nach", "转", "到"))


def is_minimal_pair(one: ToolWords, other: ToolWords) -> bool:
    if _have_opposite_names(one, other) or _do_opposite_things(one, other) or _is_for_another_platform(one, other):
        return True
    if _is_reversed(one, other) and _shared_phrasing(one, other) >= _TEMPLATE_WITH_A_REVERSAL:
        return True
    # Another style is another author's, and under one description two names are more likely to be aliases.
    if one.name_style != other.name_style or (one.description and one.description == other.description):
        return False
    shared = _longest_shared_parameter(one, other)
    if _has_own_word(one, other) and _has_own_word(other, one):
        return shared > 0 or _shared_phrasing(one, other) >= _TEMPLATE_WITH_A_CHANGE
    # A name with a word added, such as `get_current_weather`, often means the same, so that takes better evidence.
    return shared > _STOCK_PHRASE and (_has_own_word(one, other) or _has_own_word(other, one))


def _longest_shared_parameter(one: ToolWords, other: ToolWords) -> int:
    """The words in a parameter's description that both have to the letter, which points to one author."""
    if one.service != other.service and one.service and other.service:
        return 0
    return max((len(about.split()) for _, about in one.described_parameters & other.described_parameters), default=0)


def asks_for(query: Words, tool: ToolWords, other: ToolWords) -> bool:
    """Whether a query uses the word that sets `tool`'s name apart, and not `other`'s. Then the two are synonyms."""
    own, others = set(tool.name) - set(other.name), set(other.name) - set(tool.name)
    return bool(own) and own <= set(query) and others.isdisjoint(query) and not _have_opposite_names(tool, other)


def _differ_in_one_word(first: Words, second: Words) -> tuple[str, str]:
    """That word of each, or two blanks."""
    changed = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
    return changed[0] if len(changed) == 1 else ("", "")


def _have_opposite_names(one: ToolWords, other: ToolWords) -> bool:
    """As `lock_door` and `unlock_door` have, or `yaml_to_json` and `json_to_yaml`, whatever their descriptions say."""
    if len(one.name) != len(other.name) or one.name == other.name:
        return False
    if sorted(one.name) == sorted(other.name):
        return not _CONNECTORS.isdisjoint(one.name)
    short, long = sorted(_differ_in_one_word(one.name, other.name), key=len)
    return {short, long} in _OPPOSITES or (bool(short) and long.endswith(short) and long[: -len(short)] in _NEGATIONS)


def _do_opposite_things(one: ToolWords, other: ToolWords) -> bool:
    """As `Add Item To Cart` and `cart.lines.remove` do, whoever wrote them."""
    return any(
        opposite not in one.name + one.description and word not in other.name + other.description
        for word, opposite in _OPPOSED_WORDS.intersection(
            product(_HAVE_OPPOSITES.intersection(one.name), _HAVE_OPPOSITES.intersection(other.name))
        )
    )


def _is_for_another_platform(one: ToolWords, other: ToolWords) -> bool:
    if not (one.proper_nouns and other.proper_nouns) or len(one.description) != len(other.description):
        return False
    word, other_word = _differ_in_one_word(one.description, other.description)
    return word in one.proper_nouns and other_word in other.proper_nouns


def _shared_phrasing(one: ToolWords, other: ToolWords) -> float:
    first, second = one.phrasing, other.phrasing
    return 2 * len(first & second) / (len(first) + len(second)) if first else 0.0


def _has_own_word(tool: ToolWords, other: ToolWords) -> bool:
    """Whether the name holds a word that the other tool never says of itself."""
    said = other.service + other.name + other.description
    return any(word not in said and word not in PADDING for word in tool.name)


def _is_reversed(one: ToolWords, other: ToolWords) -> bool:
    if not (any(one.ends) and any(other.ends)):
        return False
    (sources, targets), (other_sources, other_targets) = one.ends, other.ends
    opposed = len(sources & other_targets) + len(targets & other_sources)
    return opposed > len(sources & other_sources) + len(targets & other_targets)
