"""Frozen layout models behind one interface."""

from vrdu.fusion.backbones.base import Backbone, States, running_blocks
from vrdu.fusion.backbones.loading import FOLDER_MARK, find_prepared, load_backbone

__all__ = ["FOLDER_MARK", "Backbone", "States", "find_prepared", "load_backbone", "running_blocks"]
