"""Structured prompts, tag prompts, layout cues and token windows. Nothing here needs torch."""

from vrdu.prompting.builder import Built, build_prompts
from vrdu.prompting.hub import load_vocabulary
from vrdu.prompting.prompts import name_labels

__all__ = ["Built", "build_prompts", "load_vocabulary", "name_labels"]
