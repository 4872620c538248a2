"""How many tokens of a text a model reads."""

from toolret_beir.models.files import ModelFiles

USUAL_CAP = 2048
"""For models with a longer window, which can run out of memory on one long tool."""

_NO_LIMIT = 10**9  # A tokenizer without a limit states a larger one.


def window(model: ModelFiles) -> int | None:
    """The most that the network can take."""
    return usable_positions(model.network_config("config.json").get("max_position_embeddings"))


def usable_positions(positions: int | None) -> int | None:
    # RoBERTa and its relatives reserve two positions, which makes 514 of 512.
    return positions - positions % 8 if positions else None


def own_length(model: ModelFiles) -> int | None:
    """What sentence-transformers reads unless it is told otherwise."""
    limits = (window(model), model.network_config("tokenizer_config.json").get("model_max_length"))
    shortest = min((int(limit) for limit in limits if limit and limit < _NO_LIMIT), default=None)
    return model.network_config("sentence_bert_config.json").get("max_seq_length") or shortest


def length_to_set(model: ModelFiles, requested: int | None) -> int | None:
    """The length asked for, as far as the window allows, or else the cap. None leaves the model's own."""
    if requested is not None:
        return min(requested, window(model) or requested)
    return USUAL_CAP if (own_length(model) or 0) > USUAL_CAP else None
