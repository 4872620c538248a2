"""The card of a trained model. It quotes no query and no tool, since those may be private."""

import json
from collections import Counter
from pathlib import Path

from toolret_beir.commands.train.examples import TrainingJob
from toolret_beir.commands.train.result import TrainResult
from toolret_beir.core.escaping import markdown_text
from toolret_beir.core.private_text import hidden
from toolret_beir.core.records import source_names
from toolret_beir.core.wording import counted
from toolret_beir.dataset.compact import NEWEST
from toolret_beir.dataset.contents import Dataset

CARD = "README.md"


def write_model_card(
    path: Path,
    result: TrainResult,
    job: TrainingJob,
    dataset: Dataset,
    split: str,
    negatives: str | None,
    dev_split: str | None,
    caution: str,
) -> None:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["text"] = lambda text: markdown_text(hidden(text))
    environment.filters["quoted"] = lambda text: json.dumps(hidden(text), ensure_ascii=False)
    queries, out = [example.query for example in job.examples], Path(result.out).absolute()
    card = environment.from_string(Path(__file__).with_name("card.md.jinja").read_text("utf-8")).render(
        result=result,
        job=job,
        name=out.name,
        # A card gets published, so it holds no more of the path than the example needs.
        folder=out.relative_to(Path.cwd()).as_posix() if out.is_relative_to(Path.cwd()) else ".",
        dataset=dataset,
        split=split,
        dev_split=dev_split,
        sources=Counter(source for query in queries for source in source_names(query.metadata)[:1]),
        licenses={source.name: source.license for source in dataset.manifest.sources},
        written=sum(query.is_model_written for query in queries),
        negatives=dataset.manifest.negatives[negatives] if negatives and job.num_negatives else None,
        counted=counted,
        caution=caution,
        view=f"compact-v{NEWEST}" if result.view == "compact" else result.view,
    )
    path.write_text(card, encoding="utf-8", newline="\n")
