"""Print toolret_beir/__init__.pyi, which shows editors and type checkers each function's keywords.

The functions get their signatures from their options when they are imported, so their source does not show them.
`make api-docs` runs this.
"""

import inspect
import re
import subprocess
import sys

import toolret_beir

DOTTED_NAME = re.compile(r"\b((?:collections|toolret_beir|os|typing)(?:\.\w+)*)\.(\w+)")
NAMES = f"__all__ = {sorted(toolret_beir.__all__)}\n_COMMANDS: tuple[str, ...]"
imports = set()


def imported(found):
    imports.add(f"from {found[1]} import {found[2]}")
    return found[2]


def declaration(function):
    signature = DOTTED_NAME.sub(imported, str(inspect.signature(function)))
    imports.update(f"from typing import {name}" for name in re.findall(r"\b(Any|Optional|Union)\b", signature))
    summary = inspect.getdoc(function).split("\n")[0] if function.__name__ != "__init__" else ""
    return f"def {function.__name__}{signature}:" + (f' """{summary}"""' if summary else " ...")


def describe(name):
    public = getattr(toolret_beir, name)
    if hasattr(public, "__signature__"):
        yield declaration(public)
    elif hasattr(public.__init__, "__signature__"):
        imports.add(f"from {public.__module__} import {name} as _{name}")
        yield f"class {name}(_{name}):\n    {declaration(public.__init__)}"
    else:
        imports.add(f"from {public.__module__} import {name}")


def ruff(text, *arguments):
    command = [sys.executable, "-m", "ruff", *arguments, "--quiet", "--stdin-filename", toolret_beir.__file__ + "i"]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


body = [line for name in toolret_beir.__all__ for line in describe(name)]
stub = "\n".join(["# Written by `make api-docs`.", *sorted(imports), NAMES, *body])
print(ruff(ruff(stub, "check", "--fix-only"), "format"), end="")
