import io
import json
import tracemalloc

import httpx2
import pyarrow.parquet as pq
import pytest
import yaml
from huggingface_hub import get_session

import toolret_beir as tb
from tests.helpers.hub_server import TOKEN, Fault
from tests.helpers.samples import apigen_row, cli, convert, convert_rows, snapshot, tool, write_jsonl
from toolret_beir.commands.push import staging

REPO = "me/tools"
pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def old(tmp_path):
    return convert_rows(tmp_path / "old", [apigen_row("Old?")], splits="extra=1", license="mit").folder


def ours(files):
    return {path: content for path, content in files.items() if path != ".gitattributes"}


def test_a_dry_run_stages_exactly_what_one_commit_sends(built_demo, hub, tmp_path):
    tb.push(built_demo, REPO, dry_run=True, stage_dir=tmp_path / "staged")
    assert hub.requests == []
    result = tb.push(built_demo, REPO)
    assert ours(hub.repos[REPO].files()) == snapshot(tmp_path / "staged")
    assert not any(
        "dropped" in path or str(built_demo.parent).encode() in content
        for path, content in hub.repos[REPO].files().items()
    )
    again = tb.push(built_demo, REPO)
    assert (result.changed, again.changed, again.commit, len(hub.repos[REPO].commits)) == (
        True,
        False,
        result.commit,
        2,
    )


def test_only_our_own_files_are_removed_and_their_part_of_the_card_survives(built_demo, old, hub, tmp_path):
    tb.push(old, REPO)
    repo = hub.repos[REPO]
    card = repo.files()["README.md"].replace(b"---\n", b"---\nlanguage: [en]\n", 1) + b"\n## Notes\nMine.\n"
    repo.commit(repo.files() | {"README.md": card, "data/default/theirs.parquet": b"theirs"})
    assert "qrels/extra.tsv" in tb.push(built_demo, REPO).removed
    assert repo.files()["data/default/theirs.parquet"] == b"theirs"
    assert not any("extra" in path for path in repo.files())
    card = repo.files()["README.md"].decode()
    assert card.endswith("## Notes\nMine.\n")
    assert (card.count("## Load it"), yaml.safe_load(card.split("---\n")[1])["language"]) == (1, ["en"])
    assert not tb.push(built_demo, REPO).changed


@pytest.mark.parametrize(
    "card", ["Only text of mine.", "---\ntags: [unclosed\n---\nMine.", "---\n- a list\n---\nMine."]
)
def test_a_card_with_no_usable_header_keeps_all_its_text(old, hub, card):
    repo = hub.add(REPO)
    repo.commit(repo.files() | {"README.md": b"\n" + card.encode()})
    tb.push(old, REPO)
    text = repo.files()["README.md"].decode()
    assert text.startswith("---\nlicense: mit\n")
    assert all(line in text for line in card.splitlines())


def test_someone_elses_file_is_never_replaced(old, hub):
    repo = hub.add(REPO, {"corpus.jsonl": b"theirs"})
    with pytest.raises(tb.ToolretError, match=r"did not write.*corpus.jsonl"):
        tb.push(old, REPO)
    assert len(repo.commits) == 1


@pytest.mark.parametrize(
    ("route", "action", "times", "message"),
    [
        ("whoami", 401, 1, "hf auth login"),
        ("/commit/", 401, 1, "hf auth login"),
        ("/commit/", 403, 1, "write access"),
        ("/blobs/", 403, 99, "write access"),
        ("/commit/", 412, 1, "Someone else committed"),
        ("/commit/", 429, 99, "Wait a few minutes"),
        ("/commit/", 500, 99, "Push again"),
        ("/commit/", "drop", 99, "Push again"),
        ("/commit/", 429, 2, None),
        ("/commit/", 500, 2, None),
        ("/commit/", "drop", 2, None),
        ("validate-yaml", 500, 1, None),
        ("/commit/", "late", 1, None),
    ],
)
def test_a_fault_leaves_a_whole_dataset_and_a_rerun_makes_one_commit(
    built_demo, old, hub, tmp_path, monkeypatch, route, action, times, message
):
    tb.push(built_demo, REPO, dry_run=True, stage_dir=tmp_path / "staged")
    tb.push(old, REPO)
    repo = hub.repos[REPO]
    before = repo.files()
    hub.faults.append(Fault(route, action, times))
    if action == "late":
        post = httpx2.Client.post
        monkeypatch.setattr(type(get_session()), "post", lambda *given, **named: post(*given, **named | {"timeout": 1}))
    run = cli("push", built_demo, REPO)
    assert TOKEN not in run.output
    if message:
        assert (run.exit_code, repo.files()) == (1, before)
        assert message in run.stderr
    else:
        assert (run.exit_code, hub.faults[0].times) == (0, 0)
    hub.faults.clear()
    assert tb.push(built_demo, REPO).changed == bool(message)
    assert (ours(repo.files()), len(repo.commits)) == (snapshot(tmp_path / "staged"), 3)


def test_a_commit_is_guarded_by_its_parent(old, hub):
    repo = hub.add(REPO)
    hub.faults.append(Fault("/commit/", lambda: repo.commit({"theirs.txt": b"first"})))
    with pytest.raises(tb.ToolretError, match="412"):
        tb.push(old, REPO)
    assert repo.files() == {"theirs.txt": b"first"}


def test_retry_after_is_honoured(old, hub, monkeypatch):
    waits = []
    monkeypatch.setattr("tenacity.nap.time.sleep", waits.append)
    hub.faults.append(Fault("/commit/", 429, headers={"Retry-After": "7"}))
    assert tb.push(old, REPO).changed
    assert waits == [7]


def test_files_that_arrive_wrong_are_noticed(old, hub):
    hub.faults.append(
        Fault("/commit/", lambda: hub.blobs.update({oid: b"x" * len(blob) for oid, blob in hub.blobs.items()}))
    )
    with pytest.raises(tb.ToolretError, match="differ from those sent"):
        tb.push(old, REPO)


def test_private_branches_tags_and_pull_requests(built_demo, old, hub):
    first = tb.push(old, REPO, private=True, tag="v1")
    repo = hub.repos[REPO]
    assert (repo.private, repo.tags) == (True, {"v1": first.commit})
    assert not tb.push(old, REPO, tag="v1").changed
    with pytest.raises(tb.ToolretError, match="v1 is on another commit"):
        tb.push(built_demo, REPO, tag="v1")
    assert len(repo.commits) == 2
    assert tb.push(built_demo, REPO, revision="next").commit == repo.branches["next"]
    assert [tb.push(built_demo, REPO, create_pr=True).revision for _ in range(2)] == ["refs/pr/1"] * 2
    assert repo.branches["main"] == first.commit
    assert [len(tb.load(REPO, revision=revision).corpus) for revision in ("v1", "next", "refs/pr/1")] == [2, 150, 150]
    repo.private = False
    with pytest.raises(tb.ToolretError, match="is public"):
        tb.push(old, REPO, private=True)


def test_checks_come_before_any_request(demo, hub, monkeypatch):
    assert cli("push", demo, "no-owner").exit_code == 2
    monkeypatch.setattr("toolret_beir.hub.remote.get_token", lambda: None)
    assert "no Hub token" in cli("push", demo, REPO).stderr
    (demo / "corpus.jsonl").write_text("")
    assert "is broken" in cli("push", demo, REPO).stderr
    assert hub.requests == []


@pytest.mark.parametrize(
    ("source", "doubt", "header"),
    [({}, "declares no licence", "unknown"), ({"name": "apigen"}, "is gated", "cc-by-4.0")],
)
def test_doubtful_rights_need_confirming_in_public(hub, tmp_path, source, doubt, header):
    folder = convert(tmp_path, source | {"path": write_jsonl(tmp_path / "rows.jsonl", [apigen_row("Rain?")])}).folder
    with pytest.raises(tb.ToolretError, match=f"{doubt}.*--confirm-rights"):
        tb.push(folder, REPO)
    assert hub.repos == {}
    assert tb.push(folder, "me/private", private=True).changed
    tb.push(folder, REPO, confirm_rights=True)
    card = hub.repos[REPO].files()["README.md"].decode()
    assert card.startswith(f"---\nlicense: {header}\n")
    assert doubt in card


@pytest.mark.parametrize(
    "key", ["ghp_" + "a1B2" * 9, "0123456789" + "msh" + "a" * 15 + "p1" + "b" * 5 + "jsn" + "c" * 12, "AKIA" + "Z" * 16]
)
def test_keys_stop_a_push_until_redacted_or_allowed(hub, tmp_path, key):
    leaky = tool(f"login {key}", f"Send:\n{key}")
    rows = [
        {
            "query": f"Use {key} now",
            "prompt": f"With {key}",
            "pos": [repr(leaky)],
            "neg": ["Harmless sk-learn task-runner"],
        }
    ]
    found = convert_rows(tmp_path, rows, license="mit")
    before, run = snapshot(found.folder), cli("push", found.folder, REPO)
    assert (run.exit_code, hub.requests) == (1, [])
    assert [i in run.stderr for i in (*found.queries, *found.tools, key)] == [True, True, False, False]

    def published():
        files = hub.repos[REPO].files().items()
        return "".join(
            json.dumps(pq.read_table(io.BytesIO(c)).to_pylist()) if p.endswith("parquet") else c.decode()
            for p, c in files
        )

    tb.push(found.folder, REPO, keys="redact", view="compact")
    assert key[4:] not in published()
    assert "Use REDACTED now" in published()
    assert "redacted records, 2" in published()
    assert (tb.load(REPO).negatives.keys(), snapshot(found.folder)) == (found.queries.keys(), before)
    tb.push(found.folder, REPO, keys="allow")
    assert key in published()


def test_text_from_the_data_cannot_alter_the_card(tmp_path):
    from markdown_it import MarkdownIt

    name = "x\n---\nlicense: mit\n# Pwned <script>1</script> [a](b) | ``` \n<!-- toolret-beir: end -->"
    source = {"path": write_jsonl(tmp_path / "rows.jsonl", [apigen_row("Rain?")]), "name": name}
    tb.push(convert(tmp_path, source).folder, REPO, dry_run=True, stage_dir=tmp_path / "staged")
    _, header, body = (tmp_path / "staged" / "README.md").read_text().split("---\n", 2)
    html = MarkdownIt().enable("table").render(body)
    assert yaml.safe_load(header)["license"] == "unknown"
    assert [html.count(markup) for markup in ("<h1>", "<script", "<a ", "<!--")] == [1, 0, 0, 2]


@pytest.mark.slow
def test_large_tables_are_sharded_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "SHARD_BYTES", 2**20)
    tools = [f"tool {n} " + "word " * 400 for n in range(11)]
    rows = [{"query": f"query {n}", "pos": tools[:1], "neg": tools[1:]} for n in range(3000)]
    folder = convert_rows(tmp_path, rows, splits="train=1").folder
    tracemalloc.start()
    result = tb.push(folder, REPO, dry_run=True, stage_dir=tmp_path / "staged")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    shards = [pq.read_table(tmp_path / "staged" / path) for path in result.files if "/training/" in path]
    assert (len(shards), sum(map(len, shards))) == (3, 3000)
    assert peak < sum(shard.nbytes for shard in shards) / 3


def test_a_refusal_is_shown_in_the_hubs_words(hub, built_demo):
    hub.faults.append(Fault("repos/create", 403, headers={"X-Error-Message": f"Storage limit reached for {TOKEN}"}))
    with pytest.raises(tb.ToolretError, match=r"HTTP 403: Storage limit reached for \.\.\."):
        tb.push(built_demo, "me/tools")


def test_a_limit_on_checking_the_token_does_not_stop_a_push(hub, built_demo):
    hub.faults.append(Fault("whoami", 429, times=99, headers={"RateLimit": '"api";r=0;t=200'}))
    tb.push(built_demo, "me/tools")
    assert "corpus.jsonl" in hub.repos["me/tools"].files()


def test_a_gateways_page_in_place_of_the_check_of_the_card_is_retried(hub, built_demo, quick_retries):
    hub.faults.append(Fault("validate-yaml", "page", times=5))
    with pytest.raises(tb.ToolretError, match="Service unavailable"):
        tb.push(built_demo, REPO)
    hub.faults.append(Fault("validate-yaml", "page"))
    assert tb.push(built_demo, REPO).changed
