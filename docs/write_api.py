"""Print docs/api.md from the public functions' signatures and docstrings. `make api-docs` runs this."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise

import toolret_beir

OPENING = """# Python API

```python
>>> import toolret_beir
>>> toolret_beir.render({"name": "getForecast", "description": "Gives tomorrow's weather."})
"get Forecast. Gives tomorrow's weather."
```

Each command calls the function of its name, whose keywords are its flags, and `--json` prints the result's fields.
The names on this page are the whole public API, and programs that use them keep working in later releases, except as
the changelog says. Every module is private.
Notices go to the logger `toolret_beir`. `make api-docs` writes this page from the docstrings.
"""


def entries(section):
    """The (name, text) pairs of an Args or Raises section."""
    parts = re.split(r"^(\w+): ", textwrap.dedent(section), flags=re.MULTILINE)[1:]
    return [(name, " ".join(text.split())) for name, text in zip(parts[::2], parts[1::2], strict=True)]


def result_fields(result):
    body = ast.parse(inspect.getsource(result)).body[0].body
    for node, following in pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign):
            assert isinstance(following, ast.Expr), f"{result.__name__}.{node.target.id} needs a docstring"
            yield f"- `{node.target.id}`: {following.value.value}"


def describe_function(function):
    """A function, or a class whose `__init__` is documented as one."""
    is_class = inspect.isclass(function)
    text = inspect.getdoc(function.__init__ if is_class else function)
    summary, arguments, *returns, raises = re.split(r"\n\n(?:Args|Returns|Raises):\n", text)
    summary, signature = inspect.getdoc(function) if is_class else summary, inspect.signature(function)
    positional = [name for name, p in signature.parameters.items() if p.kind is not p.KEYWORD_ONLY]
    keywords = ["..."] if len(positional) < len(signature.parameters) else []
    yield f"## `{function.__name__}({', '.join(positional + keywords)})`\n\n{summary}\n"
    yield "| Argument | Default | Meaning |\n|---|---|---|"
    for name, meaning in entries(arguments):
        default = signature.parameters[name].default
        yield f"| `{name}` | {'required' if default is signature.empty else f'`{default!r}`'} | {meaning} |"
    yield f"\n**Returns:** {returns[0].strip()}\n" if returns else ""
    if getattr(signature.return_annotation, "__module__", "").startswith("toolret_beir"):
        yield "\n".join(result_fields(signature.return_annotation)) + "\n"
    yield "**Raises:**\n"
    yield "".join(f"- `{error}`: {cause}\n" for error, cause in entries(raises))


def describe_class(member):
    if "Args:" in (member.__init__.__doc__ or ""):
        yield from describe_function(member)
    else:
        yield f"## `{member.__name__}`\n\n{inspect.getdoc(member)}\n"
    for name, method in vars(member).items():
        if not name.startswith("_"):
            _, *parameters = inspect.signature(method).parameters.values()
            call = inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])
            yield f"`{name}{call}`: {inspect.getdoc(method)}\n"


lines = [OPENING]
for public in (getattr(toolret_beir, name) for name in toolret_beir.__all__):
    lines += describe_function(public) if inspect.isfunction(public) else describe_class(public)
print("\n".join(lines), end="")
