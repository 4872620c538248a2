"""The options of `mine_negatives`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated

from toolret_beir.commands.shared_options import Bm25Tokenizer, Directory, Instruction, ModelView
from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options
from toolret_beir.core.records import is_plain_name
from toolret_beir.dataset.manifest import GIVEN_SET, MINED_SET
from toolret_beir.miners.rules import MiningRules
from toolret_beir.models.options import EndpointOptions, ModelOptions
from toolret_beir.models.prompt_files import PromptFile
from toolret_beir.retrieval.tokenizers import require_tokenizer

_NEED_A_JUDGE = ("judge_endpoint", "judge_api_key_env", "judge_prompt", "dry_run")


@dataclass(frozen=True, kw_only=True)
class JudgeOptions(Options):
    TITLE = "Judging with a language model"

    judge: Annotated[
        StrPath | None, Flag("Have this model, local or at --judge-endpoint, decide the doubtful candidates.", "MODEL")
    ] = None
    judge_endpoint: Annotated[str | None, Flag("The judge's server. Default: the judge runs here.", "URL")] = None
    judge_api_key_env: Annotated[
        str | None, Flag("The variable with the judge's key. Default: that of --api-key-env.", "NAME")
    ] = None
    judge_prompt: Annotated[StrPath | None, Flag("A TOML file with the judge's prompt and its examples.", "FILE")] = (
        None
    )
    max_tokens: Annotated[int, Flag("The judge's longest reply. Raise it for a model that reasons.", least=1)] = 16
    dry_run: Annotated[bool, Flag("Count the judge's calls; send it nothing, and store no negatives.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.judge is not None:
            # Each checks itself, so a mistake shows before any work.
            self.read_prompt()
            self.server(EndpointOptions())
        elif needless := next((name for name in _NEED_A_JUDGE if getattr(self, name)), None):
            raise UsageError(f"--{self.declared()[needless].key} needs --judge MODEL.")

    def server(self, embedders: EndpointOptions) -> EndpointOptions:
        return replace(
            embedders, endpoint=self.judge_endpoint, api_key_env=self.judge_api_key_env or embedders.api_key_env
        )

    def read_prompt(self) -> PromptFile:
        return PromptFile("judge", self.judge_prompt, query="", tools=[""], candidate="")


@dataclass(frozen=True)
class MineOptions(Options):
    directory: Directory
    _: KW_ONLY
    model: Annotated[
        StrPath | None, Flag("A sentence-transformers model, on the Hub or in a folder. Default: by language.", "MODEL")
    ] = None
    split: Annotated[str | Sequence[str], Flag("Mine only this split. Default: all.", "NAME", repeatable=True)] = ()
    set: Annotated[str, Flag("The name to store the negatives under.", "NAME")] = MINED_SET
    view: ModelView = None
    instruction: Instruction = False
    tokenizer: Bm25Tokenizer = "default"
    cross_encoder: Annotated[
        StrPath | None, Flag("Score with this model too, and reject what it prefers to the best positive.", "MODEL")
    ] = None
    rules: MiningRules = MiningRules()
    running: ModelOptions = ModelOptions()
    judging: JudgeOptions = JudgeOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_plain_name(self.set) or self.set == GIVEN_SET:
            raise UsageError(f"--set takes letters, digits and underscores, and not 'given'; {self.set!r} will not do.")
        if self.rules.max_teacher_score is not None and self.cross_encoder is None:
            raise UsageError("--max-teacher-score needs --cross-encoder.")
        if self.judging.judge is not None and not self.rules.twins:
            raise UsageError("--judge decides what the filter doubts, and --no-twins turns that off. Leave one out.")
        require_tokenizer(self.tokenizer)
