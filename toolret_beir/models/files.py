"""A model's files, found and identified without loading it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from toolret_beir.core.errors import ToolretError, UsageError, first_line
from toolret_beir.core.files import StrPath, cache_home, digest, file_sha256, portable_name, replacing
from toolret_beir.core.ids import normal_text
from toolret_beir.core.private_text import mask
from toolret_beir.core.progress import without_transformers_bars
from toolret_beir.dataset.manifest import ModelRecord
from toolret_beir.dataset.views import RecordedView, as_recorded, check_view
from toolret_beir.hub.names import is_repo_id
from toolret_beir.models.configs import LEARNED_QUERIES, TrainingNote, read_config, read_note

_LEAST_VOCABULARY, _SPARE_TOKENS = 0.8, 128
"""Some networks have spare rows, for tokens that may be added."""
_NAME_IN_A_CARD = re.compile(r"^(?:base_model:\s+(?:- )?|- name: |# )(\S+)$", re.MULTILINE)
_MODEL_FILE = re.compile(r"\.(json|safetensors|bin|txt|model|py|jinja|tiktoken|bpe|codes)$")


@dataclass(frozen=True)
class ModelFiles:
    name: str
    """The Hub name, or the last part of the folder's path."""
    folder: Path
    revision: str | None = None
    trust_remote_code: bool = False
    is_fixed: ClassVar[bool] = True
    """Whether its fingerprint decides what it answers."""

    @cached_property
    def note(self) -> TrainingNote | None:
        """What `train` recorded, if it saved this model."""
        return read_note(self.folder)

    def config(self, name: str) -> Any:
        return read_config(self.folder / name)

    def network_config(self, name: str) -> Any:
        """A file of the transformer, which older models keep in a folder of its own."""
        first_module: dict[str, str] = next(iter(self.config("modules.json")), {})
        return self.config(name) or self.config(str(Path(first_module.get("path", ""), name)))

    @property
    def asks_for_end_token(self) -> bool:
        return bool(self.network_config("tokenizer_config.json").get("add_eos_token"))

    @cached_property
    def files(self) -> list[Path]:
        """Everything that decides the model's output: its folder's top level, and its modules' folders."""
        modules = [self.folder / module["path"] for module in self.config("modules.json") if module.get("path")]
        found = [*self.folder.iterdir(), *(path for module in modules for path in module.rglob("*"))]
        return sorted(path for path in found if path.is_file() and _MODEL_FILE.search(path.name))

    @cached_property
    def tokenizer(self) -> Any:
        """Loaded without torch. None if the model is served, or has its tokenizer only in an older form."""
        from tokenizers import Tokenizer

        for path in (path for path in (self.files if self.is_fixed else ()) if path.name == "tokenizer.json"):
            try:
                tokenizer = Tokenizer.from_file(str(path))
            except Exception as error:  # It has no class of its own.
                raise _cannot_load(self.name, error) from None
            tokenizer.no_padding()
            tokenizer.no_truncation()
            return tokenizer
        return None

    @cached_property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.files)

    @cached_property
    def fingerprint(self) -> str:
        return digest({path.relative_to(self.folder).as_posix(): _checksum(path) for path in self.files})

    @property
    def cache_key(self) -> str:
        """A cache may hold vectors that were made without the end token."""
        return self.fingerprint + "-ended" * self.asks_for_end_token

    @property
    def load_options(self) -> dict[str, Any]:
        """For sentence-transformers. Only remote code and adapters need files from beyond the folder."""
        self_contained = not self.trust_remote_code and not self.config("adapter_config.json")
        return {"trust_remote_code": self.trust_remote_code, "local_files_only": self_contained}

    @cached_property
    def learned_queries(self) -> frozenset[str]:
        """The `learned_hash` of each query that `train` has taught it or its ancestors."""
        return frozenset(self.config(LEARNED_QUERIES))

    def has_learned(self, text: str) -> bool:
        return bool(self.learned_queries) and learned_hash(text) in self.learned_queries

    def record(self) -> ModelRecord:
        return ModelRecord(self.name, self.revision, self.fingerprint)

    @cached_property
    def lineage(self) -> str:
        """The model's name and its parent's, so that a copy or a fine-tune in any folder is recognised."""
        names = [self.name, str(self.config("config.json").get("_name_or_path", ""))]
        if (card := self.folder / "README.md").is_file():
            names += _NAME_IN_A_CARD.findall(card.read_text("utf-8", "replace"))[:3]
        return "\n".join(names).lower().replace("_", "-")

    @property
    def architecture(self) -> str:
        return str(next(iter(self.config("config.json").get("architectures") or []), ""))

    def has_own_code(self) -> bool:
        """Code that transformers has since taken in does not count. A changed model keeps the `model_type` of the
        one that it changes, so the file and the class must have that one's names too."""
        if any(not module["type"].startswith("sentence_transformers.") for module in self.config("modules.json")):
            return True
        config = self.config("config.json")
        if (own := config.get("auto_map", {}).get("AutoModel")) is None:
            return False
        from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

        kind = str(config.get("model_type"))
        return not str(own).endswith(f"_{kind.replace('-', '_')}.{MODEL_MAPPING_NAMES.get(kind)}")

    def take_in(self, network: Any, tokenizer: Any, *, unused: str | None = None) -> None:
        """Check a network that has just been loaded, and free it from its files, which may change or go.

        transformers makes up the weights and the vocabulary that a folder lacks, and gives a plausible, false score.
        """
        rows = getattr(network.config.get_text_config(), "vocab_size", None) or 0
        if len(tokenizer) < _LEAST_VOCABULARY * rows - _SPARE_TOKENS:
            raise ToolretError(
                f"The tokenizer of {self.name} knows {len(tokenizer):,} of its {rows:,} tokens, so any score would be "
                "false. Its vocabulary file is missing or cut short: save or download the model again."
            )
        was_read = {name: hasattr(weight, "_is_hf_initialized") for name, weight in network.named_parameters()}
        made_up = [name for name, found in was_read.items() if not found and unused not in name.split(".")]
        # Adapters, and code that reads its own weights, leave no such mark.
        if made_up and any(was_read.values()) and not self.config("adapter_config.json"):
            needs_code = "auto_map" in self.config("config.json") and not self.trust_remote_code
            remedy = "Read its code, then pass --trust-remote-code" if needs_code else "Choose another model"
            raise ToolretError(f"{self.name} holds no weights for {made_up[0]}, so it would score at random. {remedy}.")
        detach_from_files(network)

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Around the call that loads the model: no stray progress bars, and one clear message on failure."""
        try:
            with without_transformers_bars():
                yield
        except ToolretError:
            raise
        except Exception as error:  # Loaders raise many types of their own, for the same few causes.
            if "trust_remote_code" in str(error):
                raise _needs_trust(self.name) from None
            raise _cannot_load(self.name, error) from None


def detach_from_files(network: Any) -> None:
    """As loaded, weights on the CPU are mapped from their file, and would change with it."""
    for weights in (*network.parameters(), *network.buffers()):
        if weights.device.type == "cpu":
            weights.data = weights.data.clone()


def learned_hash(text: str) -> str:
    """Of its words alone, and the same before and after `--mask`. Private values could be guessed from a hash."""
    plain = normal_text(mask(text)[0]).casefold()
    return digest(re.findall(r"\w+", plain) or plain)[:16]


def find_model(model: StrPath, trust_remote_code: bool = False) -> ModelFiles:
    """A folder, or a Hub model as `NAME` or `NAME@REVISION`."""
    reference = os.fspath(model)
    path = Path(reference).expanduser()
    if path.is_dir():
        files = ModelFiles(portable_name(path), path, None, trust_remote_code)
    else:
        files = _hub_model(reference, trust_remote_code)
    if not files.config("config.json") and not files.config("modules.json"):
        raise ToolretError(
            f"{reference} has no config.json or modules.json. Name the folder that a model was saved to."
        )
    if not trust_remote_code and files.has_own_code():
        raise _needs_trust(files.name)
    return files


def choose_view(requested: str | None, model: ModelFiles | None, default: str, *records: RecordedView | None) -> str:
    """The view asked for, or else the one that the model was trained on, or else the command's default.

    The compact view comes in the model's version, or else in that of the records.
    """
    own = RecordedView(model.note.view, model.note.view_version) if model and model.note else None
    check_view(view := requested or (own and own.view) or default)
    return as_recorded(view, own, *records)


def _hub_model(reference: str, trust_remote_code: bool) -> ModelFiles:
    from toolret_beir.hub.downloads import download_model

    name, _, revision = reference.partition("@")
    if not is_repo_id(name):
        raise UsageError(f"{reference} is neither a folder nor a Hub name. Name a model as USER/NAME, or its folder.")
    name = name if "/" in name else f"sentence-transformers/{name}"
    folder = download_model(name, revision or None)
    return ModelFiles(name, folder, folder.name, trust_remote_code)


def _cannot_load(name: str, error: Exception) -> ToolretError:
    return ToolretError(f"Could not load the model {name} ({first_line(error)}). Check its files.")


def _needs_trust(name: str) -> ToolretError:
    return ToolretError(f"The model {name} runs code of its own. Read that code, then pass --trust-remote-code.")


def _checksum(path: Path) -> str:
    """A file's SHA-256, remembered for weights so large that reading them would dominate a warm run."""
    status = path.stat()
    if status.st_size < 2**28:
        return file_sha256(path)
    version = digest(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    memo = cache_home() / "checksums" / version
    if not memo.is_file():
        with replacing(memo) as partial:
            partial.write_text(file_sha256(path))
    return memo.read_text()
