"""From sources to a base on disk."""
