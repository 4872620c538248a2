"""HTML pages that need nothing else."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from toolret_beir.core.private_text import redact
from toolret_beir.core.wording import counted
from toolret_beir.support.files import replacing

_HERE = Path(__file__).parent


def write_page(path: Path, template: str, **values: Any) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    script = (_HERE / "filters.js").read_text("utf-8")
    environment = Environment(
        loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values |= {"counted": counted, "script": script, "script_hash": script_hash}
    page = environment.get_template(f"{template}.html.jinja").render(values)
    with replacing(path) as partial:
        # A page is made to be passed around.
        partial.write_text(redact(page), encoding="utf-8", newline="\n")
