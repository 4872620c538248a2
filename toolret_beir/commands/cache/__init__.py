"""The command `cache`."""

from toolret_beir.commands import Command
from toolret_beir.commands.cache.options import CacheOptions

COMMAND = Command(CacheOptions, "Show the cache's size by model, or prune it.", example="--prune --older-than 30")
