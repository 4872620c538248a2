"""What int8 costs in nDCG@10, on each catalogue of the suite and on ToolRet's tasks, in the compact view."""

from statistics import mean

from catalogues import converted
from common import MODEL, parser, processor

import toolret_beir as tb

arguments = parser(__doc__)
arguments.add_argument("--model", default=MODEL)
options = arguments.parse_args()

print(f"{processor()}\n\n| Catalogue | fp32 | int8 |\n|---|--:|--:|")
scores = {}
for name in [*sorted(path.name for path in (options.data / "suite").glob("*/")), "toolret"]:
    settings = {"retriever": options.model, "view": "compact"}
    folder = converted(name, options.data, options.work)
    scores[name] = [100 * tb.evaluate(folder, precision=p, **settings).metrics["ndcg@10"] for p in ("fp32", "int8")]
    print(f"| {name} | {scores[name][0]:.2f} | {scores[name][1]:.2f} |", flush=True)
del scores["toolret"]
print("| Mean of the suite | {:.2f} | {:.2f} |".format(*map(mean, zip(*scores.values(), strict=True))))
