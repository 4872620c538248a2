"""Each protocol against its source: MTEB itself, and the steps of ToolRet's script written out."""

import json

import mteb
import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

import toolret_beir as tb
from tests.helpers.samples import MINILM, Converted, cli, convert, parquet, write_jsonl
from toolret_beir.models.files import find_model

TASKS = {"apibank": slice(0, 12), "mnms": slice(12, 16), "toolink": slice(16, 22)}
HINTS = ["Find a converter of units.", "Look for a calendar.", "Find the weather.", "Tools for money."]


@pytest.fixture(scope="module")
def benchmark(built_demo):
    """Tools, and each task's queries. As in ToolRet, one query of `mnms` is empty."""
    demo = Converted(built_demo)
    tools = {name: row["text"] for name, row in demo.tools.items()}
    queries = [
        {"id": name, "text": row["text"], "instruction": HINTS[n % 4], "labels": demo.labels[name]}
        for n, (name, row) in enumerate(demo.queries.items())
    ]
    queries[12]["text"] = ""
    # Only a model that reads past its usual length finds this tool.
    tools[next(iter(queries[0]["labels"]))] = "- " * 260 + (queries[0]["text"] + " ") * 20
    return tools, {task: queries[part] for task, part in TASKS.items()}


@pytest.fixture(scope="module")
def minilm():
    """Fetched before the loopback Hub stands in for the real one."""
    return find_model(MINILM).folder


@pytest.fixture
def mteb_repo(benchmark, hub):
    tools, tasks = benchmark
    files = {}
    for task, queries in tasks.items():
        labels = [{"query-id": q["id"], "corpus-id": t, "score": n} for q in queries for t, n in q["labels"].items()]
        parts = {
            "corpus": [{"id": name, "title": "", "text": text} for name, text in tools.items()],
            "queries": [{key: query[key] for key in ("id", "text", "instruction")} for query in queries],
            "qrels": labels,
        }
        files |= {f"{task}-{part}/test-00000-of-00001.parquet": parquet(*rows) for part, rows in parts.items()}
    configs = [{"config_name": path.split("/")[0], "data_files": [{"split": "test", "path": path}]} for path in files]
    files["README.md"] = f"---\nconfigs: {json.dumps(configs)}\n---\n".encode()
    pinned = mteb.get_task("ToolRetrieval").metadata.dataset
    hub.add(pinned["path"], files).commits[pinned["revision"]] = files
    return pinned["path"]


@pytest.fixture
def toolret_folder(benchmark, tmp_path):
    tools, tasks = benchmark
    write_jsonl(tmp_path / "in" / "tools.jsonl", [{"id": i, "documentation": text} for i, text in tools.items()])
    for task, queries in tasks.items():
        rows = [
            {"id": q["id"], "query": q["text"], "instruction": q["instruction"]}
            | {"labels": json.dumps([{"id": tool, "relevance": 1} for tool in q["labels"]])}
            | {"category": "code" if task == "toolink" else "web"}
            for q in queries
        ]
        write_jsonl(tmp_path / "in" / f"{task}.jsonl", rows)
    return convert(tmp_path, tmp_path / "in").folder


def test_mtebs_layout_keeps_its_tasks_and_fetches_one_corpus(mteb_repo, hub, toolret_folder):
    theirs, authors = (tb.evaluate(data, retriever="bm25", instruction=True) for data in (mteb_repo, toolret_folder))
    assert (theirs.queries, list(theirs.tasks), list(theirs.categories)) == (22, list(TASKS), ["code", "web"])
    assert (theirs.fingerprint, theirs.category_mean) == (authors.fingerprint, authors.category_mean)
    assert len({path for _, path, _ in hub.requests if "-corpus/" in path}) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "is_dense"),
    [("ToolRetrievalInstruction", True), ("ToolRetrievalInstruction", False), ("ToolRetrieval", True)],
)
def test_the_mteb_protocol_gives_mtebs_score(minilm, mteb_repo, task, is_dense):
    model = SentenceTransformer(str(minilm)) if is_dense else mteb.get_model("mteb/baseline-bm25s")
    chosen = mteb.get_task(task, hf_subsets=list(TASKS))
    theirs = mteb.evaluate(model, chosen, cache=None, show_progress_bar=False, co2_tracker=False).task_results[0]
    options = {"retriever": minilm if is_dense else "bm25", "instruction": "Instruction" in task}
    ours = tb.evaluate(mteb_repo, protocol="mteb", **options)
    assert ours.protocol_mean["ndcg@10"] == pytest.approx(theirs.get_score(), abs=1e-5)
    assert ours.protocol_mean["ndcg@10"] != pytest.approx(
        tb.evaluate(mteb_repo, **options).metrics["ndcg@10"], abs=1e-3
    )


def test_the_toolret_protocol_reads_and_averages_as_the_authors_do(benchmark, toolret_folder, tiny_embedder, tmp_path):
    tools, tasks = benchmark
    model = SentenceTransformer(str(tiny_embedder))
    model.max_seq_length = 256
    model.save(str(tmp_path / "model"), create_model_card=False)
    options = {"protocol": "toolret", "instruction": True, "top_k": len(tools), "save_run": tmp_path / "run"}
    ours = tb.evaluate(toolret_folder, retriever=tmp_path / "model", **options)

    model.max_seq_length = 512
    query = tasks["apibank"][0]
    vectors = model.encode(
        [f"Instruct: {query['instruction']}\nQuery: {query['text']}", *tools.values()], normalize_embeddings=True
    )
    lines = map(str.split, (tmp_path / "run").read_text().splitlines())
    scores = {tool: float(score) for name, _, tool, _, score, _ in lines if name == query["id"]}
    assert [scores[tool] for tool in tools] == pytest.approx((vectors[1:] @ vectors[0]).tolist(), abs=1e-5)
    by_task = {task: means["ndcg@10"] for task, means in ours.tasks.items()}
    web = np.mean([by_task["apibank"], by_task["mnms"]])
    assert ours.categories["web"]["ndcg@10"] == pytest.approx(web)
    assert ours.protocol_mean["ndcg@10"] == pytest.approx((web + by_task["toolink"]) / 2)
    assert (ours.protocol, ours.departures, ours.settings["model"]["max_length"]) == ("toolret", [], 512)


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        (None, "{instruction} {text}"),
        ("toolret", "Instruct: {instruction}\nQuery: {text}"),
        ("mteb", "{text} {instruction}"),
    ],
)
def test_a_reranker_reads_the_query_in_the_protocols_form(benchmark, toolret_folder, protocol, expected):
    class Listener(list):
        def score(self, query, documents):
            self.append(query)
            return [0] * len(documents)

    tb.evaluate(toolret_folder, protocol=protocol, instruction=True, reranker=(heard := Listener()))
    assert expected.format(**benchmark[1]["apibank"][0]) in heard


def test_a_flag_that_overrides_a_protocol_is_shown_and_recorded(toolret_folder, tmp_path, caplog):
    run = cli("evaluate", toolret_folder, "--protocol", "mteb", "--view", "compact", "--out", tmp_path / "a.json")
    assert "By the mteb protocol, but for --view: ndcg@10" in run.stdout
    assert json.loads((tmp_path / "a.json").read_text())["departures"] == ["--view"]
    assert tb.compare([tmp_path / "a.json", tb.evaluate(toolret_folder, protocol="mteb")]).average == "tasks"
    assert tb.compare([tmp_path / "a.json", tb.evaluate(toolret_folder)]).average == "queries"
    assert "different protocols" in caplog.text


def test_the_empty_query_survives_every_step(toolret_folder, tiny_embedder, tmp_path):
    assert tb.mine_negatives(toolret_folder, model=tiny_embedder).queries == 22
    tb.push(toolret_folder, "me/tools", dry_run=True, stage_dir=tmp_path / "staged", private=True)
    assert list(tb.load(tmp_path / "staged").queries.values()).count("") == 1
    assert tb.convert(tmp_path / "staged", tmp_path / "again").splits == {"test": 22}


def test_prompts_and_precision_are_part_of_a_protocol(toolret_folder, tiny_embedder, tiny_reranker):
    options = {"protocol": "mteb", "retriever": tiny_embedder, "backend": "torch", "sample": 2}
    result = tb.evaluate(toolret_folder, query_prompt="a: ", precision="bf16", **options)
    assert result.departures == ["--sample", "--query-prompt", "--precision"]
    result = tb.evaluate(toolret_folder, reranker=tiny_reranker, reranker_view="repr", top_k=2, **options)
    assert (result.departures, result.settings["reranker"]["max_length"]) == (
        ["--sample", "--top-k", "--reranker-view"],
        512,
    )


def test_tasks_that_use_the_same_ids_keep_their_own_labels(tmp_path, caplog):
    for task, word in (("en", "rain"), ("de", "Regen")):
        write_jsonl(tmp_path / "in" / f"{task}-corpus" / "test.jsonl", [{"_id": "d", "text": word}])
        write_jsonl(tmp_path / "in" / f"{task}-queries" / "test.jsonl", [{"_id": "q", "text": f"{word}?"}])
        write_jsonl(tmp_path / "in" / f"{task}-qrels" / "test.jsonl", [{"query-id": "q", "corpus-id": "d", "score": 1}])
    found = convert(tmp_path, tmp_path / "in")
    assert (found.labels, found.tools["en-d"]["text"]) == ({"q": {"d": 1}, "en-q": {"en-d": 1}}, "rain")
    assert "different corpora" in caplog.text
