import os
import subprocess
import sys

import pytest

from tests.helpers.samples import ROOT, python


@pytest.mark.slow
def test_the_demo_runs_from_a_built_wheel_outside_the_checkout(tmp_path, built_demo):
    def run(*arguments):
        subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)

    run("build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    run("pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    code = "import toolret_beir as tb; print(tb.__file__); tb.build('demo'); tb.inspect('data/demo', html='page.html'); tb.push('data/demo', 'a/b', dry_run=True)"
    finished = python(code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert (finished.returncode, finished.stdout.startswith(str(tmp_path / "site"))) == (0, True)
    assert (tmp_path / "site" / "toolret_beir" / "py.typed").exists()
    assert (tmp_path / "data" / "demo" / "negatives" / "mined" / "train.jsonl").stat().st_size
