"""The one training loop."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from vrdu.fusion.heads.base import Head, Lesson
from vrdu.progress import OnProgress, counted

_WARM_UP = 0.1
_BATCH_TOKENS = 200
_STEPS_AT_FULL_RATE = 150
_RATES = {"free": 0.003, ".cues": 0.003, "first_token": 0.003, "prefixes": 0.03, "encoder": 0.01, "": 0.007}
"""A parameter learns at the rate of the first entry that is part of its name."""


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch repeatable within the block, and leave the caller's random state as it was."""
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        try:
            yield
        finally:
            torch.use_deterministic_algorithms(was_on, warn_only=only_warned)


def train(
    head: Head[Lesson],
    lessons: Sequence[Lesson],
    *,
    seed: int,
    steps: int | None,
    stage: str,
    on_progress: OnProgress,
) -> None:
    """Tune `head` in place with Adam, a warm-up and a linear decay."""
    head.eval()
    head.fit(counted(lessons, stage, on_progress))
    n_steps = head.n_steps(sum(map(_size, lessons)) / _BATCH_TOKENS)
    n_steps = n_steps and (steps or n_steps)
    # A few steps on a few pages would spoil a start's prompts more than improve them.
    care = min(1, n_steps / _STEPS_AT_FULL_RATE) if head.has_start else 1
    groups = [
        {"params": [tensor], "lr": _rate(name) * (care if name.startswith("encoder") else 1)}
        for name, tensor in head.named_parameters()
    ]
    optimizer = torch.optim.Adam(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / _WARM_UP, (n_steps - step) / (1 - _WARM_UP)) / max(n_steps, 10),
    )
    head.train()
    for step, batch in zip(range(n_steps), _batches(lessons, seed) if lessons else (), strict=False):
        optimizer.zero_grad()
        head.loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        on_progress(stage, step + 1, n_steps)
    optimizer.zero_grad()
    head.eval()
    # Task files hold half precision. Rounding now makes the tuned task and the reloaded one the same.
    head.half().float().requires_grad_(False)


def _rate(name: str) -> float:
    return next(rate for part, rate in _RATES.items() if part in name)


def _size(lesson: Lesson) -> int:
    return sum(map(len, lesson.views))


def _batches(lessons: Sequence[Lesson], seed: int) -> Iterator[list[Lesson]]:
    """Shuffled passes without end. Short lessons share a step, since a few words give a noisy gradient."""
    shuffler = random.Random(seed)
    batch: list[Lesson] = []
    while True:
        for lesson in shuffler.sample(lessons, len(lessons)):
            batch.append(lesson)
            if sum(map(_size, batch)) >= _BATCH_TOKENS or len(batch) == len(lessons):
                yield batch
                batch = []
