"""Small model-written records in the real schemas, and helpers to read what comes out."""

import importlib.util
import io
import json
import random
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import toolret_beir as tb
from toolret_beir.cli import app
from toolret_beir.core.hardware import gpus

ROOT = Path(__file__).parents[2]
MIX = ("toolace", "apigen", "toolbench")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
GRANITE = "ibm-granite/granite-embedding-107m-multilingual"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"

needs_openvino = pytest.mark.skipif(
    importlib.util.find_spec("openvino") is None or bool(gpus()), reason="needs an x86 processor, and no GPU"
)


def shared(name=""):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs the real data in ../shared/data/{name}")
    return path


def tool(name, description=None, *parameters):
    fields = {parameter: {"description": f"The {parameter}.", "type": "str"} for parameter in parameters}
    return {"name": name, "description": description or f"Does {name}.", "parameters": fields}


WEATHER = tool("get_weather", "Gives the forecast.", "city")
STOCKS = tool("get_quote", "Gives a share price.", "ticker")


def apigen_row(query, called=WEATHER, offered=(WEATHER, STOCKS), arguments=None):
    answers = [{"name": called["name"], "arguments": arguments or {}}]
    return {"query": query, "answers": json.dumps(answers), "tools": json.dumps(list(offered))}


def calling(text, *tools):
    return {"query": text, "tools": list(tools), "answers": [{"name": each["name"], "arguments": {}} for each in tools]}


def sentences(count, seed=0):
    draw = random.Random(seed)
    words = ["".join(draw.choices("abcdefghijklmnop", k=6)) for _ in range(2000)]
    return [" ".join(draw.choices(words, k=12)) for _ in range(count)]


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_beir(folder, tools, queries, qrels):
    write_jsonl(folder / "corpus.jsonl", [{"_id": i, "title": "", "text": text} for i, text in tools.items()])
    write_jsonl(folder / "queries.jsonl", [{"_id": i, "text": text} for i, text in queries.items()])
    (folder / "qrels").mkdir()
    for split, labels in qrels.items():
        lines = ["\t".join(map(str, label)) + "\n" for label in [("query-id", "corpus-id", "score"), *labels]]
        (folder / "qrels" / f"{split}.tsv").write_text("".join(lines))
    return folder


def parquet(*rows):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(rows)), content)
    return content.getvalue()


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Converted:
    """A dataset folder, read without the package's own readers."""

    def __init__(self, folder, result=None):
        self.folder, self.result = folder, result
        self.tools = {row["_id"]: row for row in read_jsonl(folder / "corpus.jsonl")}
        self.queries = {row["_id"]: row for row in read_jsonl(folder / "queries.jsonl")}
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.dropped = read_jsonl(folder / "dropped.jsonl") if (folder / "dropped.jsonl").exists() else []
        self.labels, self.split_of = {}, {}
        for path in folder.glob("qrels/*.tsv"):
            for query, tool_id, grade in (line.split("\t") for line in path.read_text().splitlines()[1:]):
                self.labels.setdefault(query, {})[tool_id] = int(grade)
                self.split_of[query] = path.stem

    @property
    def answers(self):
        """The names of each query's tools, by the query's text."""
        return {
            self.queries[query]["text"]: sorted(self.tools[i]["metadata"].get("name", i) for i in grades)
            for query, grades in self.labels.items()
        }

    @property
    def splits(self):
        """Each query's split, by its text."""
        return {query["text"]: self.split_of[query_id] for query_id, query in self.queries.items()}

    @property
    def reasons(self):
        return [(drop["row"], drop["reason"]) for drop in self.dropped]

    def negatives(self, name="mined"):
        paths = sorted(self.folder.glob(f"negatives/{name}/*.jsonl"))
        return {row["query-id"]: row for path in paths for row in read_jsonl(path)}


def convert(tmp_path, sources, **options):
    """Convert, and check on every call that each row is accounted for."""
    result = tb.convert(sources, tmp_path / "out", **options)
    converted = Converted(tmp_path / "out", result)
    for source in result.sources:
        logged = [drop for drop in converted.dropped if drop["source"] == source.name and "turn" not in drop]
        assert source.rows_read == source.rows_used + len(logged)
    return converted


def convert_rows(tmp_path, rows, **options):
    return convert(tmp_path, write_jsonl(tmp_path / "rows.jsonl", rows), **options)


def cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
