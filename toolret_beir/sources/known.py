"""The public sets that a bare name stands for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KnownSource:
    title: str
    citation: str
    repos: tuple[str, ...] = ()
    """Hub repos, each pinned with `@commit`."""
    license: str | None = None
    gated: bool = False


_TOOLRET_PAPER = (
    "Shi et al. (2025), Retrieval Models Aren't Tool-Savvy: Benchmarking Tool Retrieval for Large Language Models, "
    "arXiv:2503.01763"
)

KNOWN_SOURCES = {
    "toolret": KnownSource(
        "ToolRet",
        _TOOLRET_PAPER,
        (
            "mangopy/ToolRet-Tools@e06c38c75612b6536bd959e08cdd345894aba6a7",
            "mangopy/ToolRet-Queries@b8c76ad3349ff17497b6bdb28bb5b8f61a0f6445",
        ),
    ),
    "toolret-train": KnownSource(
        "ToolRet-train", _TOOLRET_PAPER, ("mangopy/ToolRet-Training-20w@fdf5a317455b1e60785de7ba587496aa6cc878e4",)
    ),
    "toolace": KnownSource(
        "ToolACE",
        "Liu et al. (2024), ToolACE: Winning the Points of LLM Function Calling, arXiv:2409.00920",
        ("Team-ACE/ToolACE@6bda777c88d21e5a204703c1ee45597a8fa4f734",),
        "apache-2.0",
    ),
    "apigen": KnownSource(
        "APIGen",
        "Liu et al. (2024), APIGen: Automated Pipeline for Generating Verifiable and Diverse Function-Calling "
        "Datasets, arXiv:2406.18518",
        ("Salesforce/xlam-function-calling-60k@26d14ebfe18b1f7b524bd39b404b50af5dc97866",),
        "cc-by-4.0",
        gated=True,
    ),
    "toolbench": KnownSource(
        "ToolBench",
        "Qin et al. (2023), ToolLLM: Facilitating Large Language Models to Master 16000+ Real-world APIs, "
        "arXiv:2307.16789",
        license="apache-2.0",
    ),
    "bfcl": KnownSource(
        "BFCL",
        "Patil et al. (2025), The Berkeley Function Calling Leaderboard (BFCL): From Tool Use to Agentic Evaluation "
        "of Large Language Models",
        license="apache-2.0",
    ),
}
