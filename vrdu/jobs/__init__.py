"""The stages wired together: tune, predict, evaluate and serve."""
