"""Starts: tasks tuned on generated forms, from which a new task learns what keys and values look like."""

from pathlib import Path

from vrdu.fusion.backbones import Backbone
from vrdu.fusion.heads.linked import LinkedTagHead
from vrdu.fusion.taskfile import read_task


def start_path(backbone: Backbone) -> Path:
    return Path(__file__).with_name(f"{backbone.fingerprint}.safetensors")


def load_start(backbone: Backbone) -> LinkedTagHead | None:
    """The start that is packaged for exactly these weights, if there is one."""
    if not start_path(backbone).exists():
        return None
    about, tensors = read_task(start_path(backbone))
    head = LinkedTagHead(about.spec, backbone).to(backbone.device)
    head.load_state_dict(tensors)
    return head.eval()
