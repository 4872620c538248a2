import pytest

import toolret_beir as tb
from tests.helpers.samples import (
    CROSS_ENCODER,
    Converted,
    cli,
    convert_rows,
    python,
    snapshot,
)
from toolret_beir.models.files import find_model


def negative_ids(folder, name="mined"):
    return {
        query: [hit["corpus-id"] for hit in row["negatives"]]
        for query, row in Converted(folder).negatives(name).items()
    }


def assert_ten_true_negatives(folder, name):
    labels, found = Converted(folder).labels, negative_ids(folder, name)
    assert found.keys() == labels.keys()
    assert all(len(set(ids) - labels[query].keys()) == len(ids) == 10 for query, ids in found.items())


@pytest.mark.parametrize(
    "options", [{}, {"candidates": "hybrid"}, {"sampling": "random"}, {"view": "raw", "twins": False}]
)
def test_every_query_gets_ten_and_the_counts_add_up(demo, options):
    result = tb.mine_negatives(demo, set="trial", **options)
    assert_ten_true_negatives(demo, "trial")
    assert result.examined == result.negatives + sum(result.rejected.values())


def test_bm25_takes_only_tools_that_share_a_word_and_reports_the_shortfall(demo):
    result = tb.mine_negatives(demo, candidates="bm25")
    rows = Converted(demo).negatives()
    assert all(hit["score"] > 0 for row in rows.values() for hit in row["negatives"])
    assert (
        result.short
        == {query: len(row["negatives"]) for query, row in rows.items() if len(row["negatives"]) < 10}
        != {}
    )


def test_a_warm_run_loads_no_model_and_a_filter_embeds_nothing(demo):
    before = snapshot(demo)
    code = "import sys, toolret_beir as tb; tb.mine_negatives(sys.argv[1]); print(sorted({'torch', 'openvino'} & set(sys.modules)))"
    assert python(code, demo).stdout == "[]\n"
    assert snapshot(demo) == before
    assert tb.mine_negatives(demo, relative_margin=0.05).embedded == 0


def test_mining_one_split_never_removes_the_others(demo):
    before = snapshot(demo)
    tb.mine_negatives(demo, split="dev")
    assert snapshot(demo) == before
    with pytest.raises(tb.UsageError, match=r"also has negatives for train, test.*--set NEW_NAME"):
        tb.mine_negatives(demo, split="dev", num_negatives=3)
    assert snapshot(demo) == before
    tb.mine_negatives(demo, split="dev", num_negatives=3, set="trial")
    assert [path.name for path in demo.glob("negatives/trial/*")] == ["dev.jsonl"]
    assert tb.inspect(demo).ok


def test_a_cross_encoder_scores_and_filters(demo):
    from sentence_transformers import CrossEncoder

    tb.mine_negatives(demo, split="dev", cross_encoder=CROSS_ENCODER, num_negatives=3, set="taught")
    found = Converted(demo)
    for row in found.negatives("taught").values():
        assert all(hit["teacher_score"] <= row["positives"][0]["teacher_score"] for hit in row["negatives"])
    pair = found.queries[row["query-id"]]["text"], tb.render(found.tools[row["positives"][0]["corpus-id"]])
    assert row["positives"][0]["teacher_score"] == pytest.approx(
        CrossEncoder(str(find_model(CROSS_ENCODER).folder)).predict([pair])[0], abs=1e-3
    )


def test_instructions_change_the_vectors_and_the_fingerprint(tmp_path):
    rows = [
        {
            "query": "Help",
            "prompt": "Find share prices.",
            "pos": ["Bakes bread"],
            "neg": ["Forecasts rain", "Quotes share prices"],
        }
    ]
    folder = convert_rows(tmp_path, rows).folder
    plain = tb.mine_negatives(folder, twins=False)
    instructed = tb.mine_negatives(folder, twins=False, instruction=True, set="instructed")
    assert instructed.scores["negatives"]["max"] > plain.scores["negatives"]["max"] + 0.2
    (folder / "queries.jsonl").write_text((folder / "queries.jsonl").read_text().replace("Find share", "Find low"))
    assert tb.inspect(folder).errors[0].examples == ["instructed"]


@pytest.mark.parametrize(
    "flags",
    [
        "--num-negatives 0",
        "--relative-margin 5",
        "--margin -1",
        "--margin nan",
        "--min-rank 5 --max-rank 8",
        "--view short",
        "--min-score 1 --max-score 0",
        "--candidates magic",
        "--set ../x",
        "--set given",
        "--split nope",
        "--max-teacher-score 1",
        "--max-risk 0",
        "--max-risk 10",
        "--max-risk 0.2 --no-twins",
        "--judge someone --no-twins",
        "--judge someone --judge-prompt missing.toml",
        "--judge-endpoint http://127.0.0.1:1/v1",
        "--dry-run",
    ],
)
def test_wrong_options_are_refused_before_the_model_is_looked_for(built_demo, monkeypatch, flags):
    monkeypatch.setattr("toolret_beir.commands.mine_negatives.run.Embedder", None)
    run = cli("mine-negatives", built_demo, *flags.split())
    assert (run.exit_code, run.stderr[:6]) == (2, "error:")


@pytest.mark.slow
def test_the_training_mix(mix):
    for name, options in {"mined": {}, "margin": {"relative_margin": 0.05}, "plain": {"twins": False}}.items():
        tb.mine_negatives(mix, set=name, **options)
        assert_ten_true_negatives(mix, name)
    assert tb.inspect(mix).ok
