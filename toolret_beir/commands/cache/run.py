"""The `cache` function."""

import time
from datetime import date

from toolret_beir.commands.cache.options import CacheOptions
from toolret_beir.commands.cache.result import CachedModel, CacheResult
from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import as_list_of
from toolret_beir.core.options import takes
from toolret_beir.models.cache_entries import CacheEntry, cache_entries, forget_checksums, replies_file

_DAY = 24 * 3600


@takes(CacheOptions)
def cache(options: CacheOptions) -> CacheResult:
    """Show the size of the cache by model, or prune it.

    Returns:
        What each model takes, and what was freed.

    Raises:
        UsageError: The cache has no such model.
    """
    entries, replies = list(cache_entries(options.cache_dir)), replies_file(options.cache_dir)
    chosen = _chosen(entries, options)
    reply_bytes, freed = replies.stat().st_size if replies.is_file() else 0, 0
    total = reply_bytes + sum(entry.bytes for entry in entries)
    if options.prune:
        for entry in chosen:
            entry.remove()
            freed += entry.bytes
        if options.cache_dir is None and len(chosen) == len(entries):
            forget_checksums()
    if options.replies:
        replies.unlink(missing_ok=True)
        reply_bytes, freed = 0, freed + reply_bytes
    return CacheResult(str(replies.parent), _by_model(chosen), reply_bytes, total - freed, options.prune, freed)


def _chosen(entries: list[CacheEntry], options: CacheOptions) -> list[CacheEntry]:
    known, wanted = sorted({entry.model for entry in entries}), set()
    for name in as_list_of(options.model):
        if not (named := {model for model in known if name in (model, model.rpartition("/")[2])}):
            raise UsageError(f"The cache has no model {name!r}. Its models: {', '.join(known) or 'none'}.")
        wanted |= named
    if options.older_than is not None:
        entries = [entry for entry in entries if entry.last_used <= time.time() - options.older_than * _DAY]
    return [entry for entry in entries if entry.model in (wanted or known)]


def _by_model(entries: list[CacheEntry]) -> list[CachedModel]:
    models = []
    for name in sorted({entry.model for entry in entries}):
        own = [entry for entry in entries if entry.model == name]
        vectors = sum(entry.bytes for entry in own if entry.kind == "vectors")
        last_used = date.fromtimestamp(max(entry.last_used for entry in own))
        models.append(CachedModel(name, vectors, sum(entry.bytes for entry in own) - vectors, last_used.isoformat()))
    return sorted(models, key=lambda model: -model.vector_bytes - model.converted_bytes)
