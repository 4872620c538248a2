"""The options of `train`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from toolret_beir.commands.shared_options import Directory, Instruction, ModelView, NegativeSet
from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options
from toolret_beir.models.options import LEAST_MAX_LENGTH, CacheDir, TrustRemoteCode

_DEFAULTS: dict[str, dict[str, Any]] = {
    "embedder": {
        "num_negatives": 1,
        "batch_size": 32,
        "learning_rate": 2e-4,
        "freeze": 1 / 3,
        "blend": 0.6,
    },
    "reranker": {
        "model": "cross-encoder/ms-marco-MiniLM-L6-v2",
        "num_negatives": 10,
        "batch_size": 4,
        "learning_rate": 2e-5,
        "freeze": 0.0,
        "blend": 1.0,
    },
    "first": {
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "num_negatives": 10,
        "batch_size": 10,
        "learning_rate": 2e-4,
        "max_length": 768,
        "freeze": 1 / 3,
        "blend": 1.0,
    },
}


@dataclass(frozen=True, kw_only=True)
class TrainingData(Options):
    TITLE = "The data"

    split: Annotated[str, Flag("The split to learn from.", "NAME")] = "train"
    set: NegativeSet = None
    view: ModelView = None
    instruction: Instruction = False
    limit: Annotated[int | None, Flag("Learn from only this many queries.", least=1)] = None
    dev_split: Annotated[str | None, Flag("The split to score before and after. Default: dev.", "NAME")] = None
    dev_sample: Annotated[int, Flag("The most dev queries to score.", least=1)] = 1000
    keep_best: Annotated[
        bool, Flag("Keep the starting weights, or the model in --out, if training does worse on dev.")
    ] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dev_split == self.split:
            raise UsageError("--dev-split must differ from --split, or the score would only show memorising.")


@dataclass(frozen=True, kw_only=True)
class Hyperparameters(Options):
    TITLE = "Hyperparameters"

    num_negatives: Annotated[int | None, Flag("The most for each query. Default: 10; for an embedder, 1.", least=0)] = (
        None
    )
    epochs: Annotated[int, Flag("Passes over the queries.", least=1)] = 1
    batch_size: Annotated[
        int | None, Flag("Queries in a step. Default: embedder 32, reranker 4, first 10.", least=1)
    ] = None
    learning_rate: Annotated[float | None, Flag("Default: 2e-4; for the kind reranker, 2e-5.", least=1e-12)] = None
    max_length: Annotated[
        int | None,
        Flag(
            "The most tokens read of a text. Default: the model's, up to 2048; for the kind first, 768.",
            least=LEAST_MAX_LENGTH,
        ),
    ] = None
    seed: Annotated[int, Flag("The seed of every random choice.", least=0)] = 0
    freeze: Annotated[
        float | None,
        Flag(
            "The share of layers, from below, that do not learn. Default: 1/3; for the kind reranker, 0.",
            "SHARE",
            least=0,
        ),
    ] = None
    blend: Annotated[
        float | None,
        Flag("The trained weights' share in a mean with the starting ones. Default: 1; for an embedder, 0.6.", "SHARE"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.blend is not None and not 0 < self.blend <= 1:
            raise UsageError(f"--blend is a share above 0 and up to 1, such as 0.5, not {self.blend:g}.")
        if self.freeze is not None and self.freeze >= 1:
            raise UsageError(f"--freeze is a share below 1, such as 0.5, not {self.freeze:g}.")


@dataclass(frozen=True)
class TrainOptions(Options):
    directory: Directory
    out: Annotated[StrPath, Flag("Where to save the model.", "MODEL_DIR")]
    _: KW_ONLY
    kind: Annotated[str, Flag("What to train; first is a listwise reranker.", choices=tuple(_DEFAULTS))] = "embedder"
    model: Annotated[StrPath | None, Flag("The model to start from. Default: a small one.", "MODEL")] = None
    prompt: Annotated[StrPath | None, Flag("The prompt of a listwise reranker.", "FILE")] = None
    trust_remote_code: TrustRemoteCode = False
    cache_dir: CacheDir = None
    data: TrainingData = TrainingData()
    hyperparameters: Hyperparameters = Hyperparameters()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prompt and self.kind != "first":
            raise UsageError("--prompt is for --kind first.")
        if self.kind != "embedder" and self.hyperparameters.num_negatives == 0:
            raise UsageError("--num-negatives must be at least 1 for a reranker.")

    def setting(self, name: str) -> Any:
        """An option's value or, if it was left out, the default for this kind of model."""
        value = self.flat()[name]
        return _DEFAULTS[self.kind].get(name) if value is None else value
