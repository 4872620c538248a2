"""One module for each source format. A converter turns a row into examples, tools or the reason for a drop."""

from toolret_beir.converters.formats import (
    apigen,
    beir,
    bfcl,
    chat,
    mcp,
    table,
    toolace,
    toolbench,
    toolret,
    toolret_train,
)

SHAPES = [
    *toolret.SHAPES,
    *toolret_train.SHAPES,
    *apigen.SHAPES,
    *toolbench.SHAPES,
    *bfcl.SHAPES,
    *toolace.SHAPES,
    *chat.SHAPES,
    *beir.SHAPES,
    *mcp.SHAPES,
    *table.SHAPES,
]
"""In the order of detection: a file has the first shape that fits it."""

FORMATS = tuple(dict.fromkeys(shape.format for shape in SHAPES))
