"""The stages wired together: tune, predict and evaluate."""
