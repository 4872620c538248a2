"""Options that several commands have."""

from typing import Annotated

from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag
from toolret_beir.dataset.views import VIEWS
from toolret_beir.retrieval.tokenizers import TOKENIZERS, Tokenizer

Directory = Annotated[StrPath, Flag("A dataset folder.", "DIR", argument=True)]
NegativeSet = Annotated[str | None, Flag("The set of negatives. Default: mined, or the only one.", "NAME")]
Instruction = Annotated[bool, Flag("Put each query's instruction before it.")]
WrittenView = Annotated[str, Flag("How tools are written.", choices=VIEWS)]
ModelView = Annotated[str | None, Flag("How the model reads tools. Default: its own, or compact.", choices=VIEWS)]
Bm25Tokenizer = Annotated[
    Tokenizer, Flag("How BM25 finds words.", choices=TOKENIZERS, in_python="Or any function from text to words.")
]
