import json
import tomllib

import pytest

import toolret_beir as tb
from tests.helpers.samples import MIX, ROOT, Converted, cli, shared, snapshot
from toolret_beir.commands.build.recipes import DEMO, read_recipe

SOURCE = f"[[sources]]\npath = {json.dumps(str(DEMO.parent / 'apigen.json'))}\n"


def test_the_demo_ends_with_a_query_a_minimal_pair_kept_and_a_rewording_set_aside(built_demo, tmp_path):
    run = cli("build", ROOT / "configs" / "demo.toml", "--out", tmp_path / "out")
    shown = run.stdout.splitlines()[-13:]
    assert [line.split()[0] for line in shown] == ["Query", "tool", *["negative"] * 10, "suspect"]
    assert ("miles to kilometres" in shown[1], "kilometres to miles" in shown[2]) == (True, True)
    assert "Measurely Miles To Km" in shown[-1]
    assert snapshot(tmp_path / "out") == snapshot(built_demo)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SOURCE + "[mine-negatives]\nnum-negative = 3", "unknown key 'num-negative'. Did you mean 'num-negatives'"),
        (SOURCE + "[mine]", "unknown key 'mine'"),
        (SOURCE + "fromat = 'x'", "unknown key 'fromat'"),
        (SOURCE + "[mine-negatives]\nnum-negatives = 'ten'", "num-negatives cannot be 'ten'"),
        (SOURCE + "[mine-negatives]\nrelative-margin = 5", "a fraction below 1"),
        (SOURCE + "[export]\nout = 'x.jsonl'", "needs the key 'format'"),
        ("[convert]", "at least one"),
        ("[[sources", "not TOML"),
    ],
    ids=range(8),
)
def test_a_wrong_recipe_stops_before_any_step(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text(text)
    run = cli("build", tmp_path / "recipe.toml", "--out", tmp_path / "out")
    assert (run.exit_code, (tmp_path / "out").exists()) == (2, False)
    assert message in run.stderr


def test_paths_are_the_recipes_and_it_pushes_only_when_asked(hub, tmp_path):
    (tmp_path / "recipe.toml").write_text(SOURCE + "[convert]\nout = 'here'\n[push]\nrepo = 'me/tools'\nprivate = true")
    assert (tb.build(tmp_path / "recipe.toml").out, hub.requests) == (str(tmp_path / "here"), [])
    assert tb.build(tmp_path / "recipe.toml", push=True).push.changed
    with pytest.raises(tb.UsageError, match="its sources are: apigen"):
        tb.build(tmp_path / "recipe.toml", source=["typo=x"])


def test_the_large_model_lines_of_the_training_recipe_are_valid(tmp_path):
    text = (ROOT / "configs" / "training-set.toml").read_text().replace('\nmodel = "sentence', '\n# "sentence')
    for key in ("model", "trust-remote-code", "max-length", "query-prompt"):
        text = text.replace(f"# {key} =", f"{key} =")
    (tmp_path / "recipe.toml").write_text(text)
    assert read_recipe(tmp_path / "recipe.toml", {}).steps["mine-negatives"]["model"] == "nvidia/NV-Embed-v1"
    assert tomllib.loads(text)["convert"]["exclude"] == ["toolret"]


@pytest.mark.slow
def test_the_shipped_recipes_on_real_data(tmp_path):
    sources = {name: shared(name) for name in (*MIX, "toolret")}
    benchmark = tb.build(ROOT / "configs" / "benchmark.toml", tmp_path / "test", source={"toolret": sources["toolret"]})
    training = tb.build(ROOT / "configs" / "training-set.toml", tmp_path / "train", source=sources)
    assert (benchmark.convert.splits, training.convert.excluded) == ({"test": 2098}, 43)
    assert training.mine_negatives.negatives == 10 * training.convert.queries == 34580
    assert [source["gated"] for source in Converted(tmp_path / "train").manifest["sources"]] == [False, True, False]
