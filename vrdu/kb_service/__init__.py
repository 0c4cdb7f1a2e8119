"""Build a knowledge base, link mentions to it, describe its entries and search them by meaning."""

from vrdu.kb_service.opening import open_kb
from vrdu.kb_service.records import Entry, Hit, KnowledgeBase, Mention

__all__ = ["Entry", "Hit", "KnowledgeBase", "Mention", "open_kb"]
