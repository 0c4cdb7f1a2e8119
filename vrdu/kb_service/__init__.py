"""Build a knowledge base, link mentions to it, describe its entries and search them by meaning."""

from importlib import import_module
from typing import TYPE_CHECKING

from vrdu.kb_service.records import Entry, Hit, KnowledgeBase, Mention

if TYPE_CHECKING:
    from vrdu.kb_service.building.assembly import build
    from vrdu.kb_service.building.options import BuildOptions
    from vrdu.kb_service.opening import open_kb

__all__ = ["BuildOptions", "Entry", "Hit", "KnowledgeBase", "Mention", "build", "open_kb"]

# Loaded on first use, so that `--help` does not wait for numpy, nor linking for the build's libraries.
_MODULES = {"build": "building.assembly", "BuildOptions": "building.options", "open_kb": "opening"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
