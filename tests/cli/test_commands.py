import inspect
import json
import pkgutil

import pytest

import toolret_beir as tb
from tests.helpers.samples import cli, python
from toolret_beir.cli import app
from toolret_beir.steps.recipes import DEMO

SAMPLE = DEMO.parent / "apigen.json"


@pytest.mark.parametrize("command", [command.callback for command in app.registered_commands], ids=lambda c: c.__name__)
def test_a_command_has_the_arguments_and_defaults_of_its_function(command):
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return {p.name: None if p.default == () else p.default for p in parameters if p.name != "as_json"}

    only_for_the_terminal = {"format": "table"} if command.__name__ == "compare" else {}
    assert defaults(command) == defaults(getattr(tb, command.__name__)) | only_for_the_terminal
    assert "--json" in cli(command.__name__.replace("_", "-"), "--help").stdout


def test_no_module_shares_a_public_name():
    assert not {module.name.rpartition(".")[2] for module in pkgutil.walk_packages(tb.__path__, "toolret_beir.")} & set(
        tb.__all__
    )


def test_help_imports_nothing_heavy():
    heavy = "torch", "transformers", "datasets", "huggingface_hub", "pyarrow", "pandas", "scipy", "faiss", "openvino"
    code = "import sys, toolret_beir.cli as c; c.app(['--help'], standalone_mode=False); print(set(sys.argv) & set(sys.modules))"
    assert python(code, *heavy).stdout.endswith("set()\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["convert", SAMPLE, "--out", "new"], "Wrote 27 queries"),
        (["mine-negatives", "demo"], "Mined 770 negatives"),
        (["export", "demo", "--format", "triplet", "--out", "rows.parquet"], "triplet rows"),
        (["push", "demo", "me/tools", "--dry-run"], "Dry run"),
        (["inspect", "demo", "--against", "demo"], "77 exact"),
        (["evaluate", "demo"], "Over categories"),
        (["instruct", "demo", "--model", "m", "--endpoint", "http://127.0.0.1:1", "--dry-run"], "would write 77"),
    ],
)
def test_results_go_to_standard_output_as_text_or_json(demo, monkeypatch, arguments, words):
    monkeypatch.chdir(demo.parent)
    assert words in cli(*arguments).stdout
    assert isinstance(json.loads(cli(*arguments, "--json").stdout), dict)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["convert", "missing.json", "--out", "out"], 1, "missing.json is not a file"),
        (["convert", DEMO, "--out", "out"], 1, "demo.toml"),
        (["convert", SAMPLE, "--out", "out", "--format", "xml"], 2, "Choose one of: toolret"),
        (["convert", SAMPLE, "--out", "out", "--format", "toolbench"], 1, "lacks api_list"),
        (["convert", SAMPLE, "--out", "out", "--splits", "train=0.5"], 2, "add up to 1"),
        (["convert", SAMPLE, "--out", "out", "--bogus"], 2, "--bogus"),
        (["convert", SAMPLE, "--out", SAMPLE / "out"], 1, "Check the path"),
        (["mine-negatives", "missing"], 1, "toolret-beir convert"),
        (["export", "missing", "--format", "swift", "--out", "rows.csv"], 2, ".jsonl or .parquet"),
        (["evaluate", "missing", "--hybrid"], 2, "--retriever"),
        (["evaluate", "missing", "--run", "x", "--instruction"], 2, "only a --reranker"),
        (["compare", "missing.json"], 1, "evaluate --out"),
        (["build", "missing.toml"], 1, "no recipe"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(tmp_path, monkeypatch, arguments, code, words):
    monkeypatch.chdir(tmp_path)
    run = cli(*arguments)
    assert (run.exit_code, run.stdout, list(tmp_path.iterdir())) == (code, "", [])
    assert words in run.stderr
