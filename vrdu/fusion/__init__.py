"""Frozen backbones, soft prompts, knowledge attention, heads, decoding, training and the task file."""
