"""Get data out of forms, invoices and receipts from a handful of labelled documents."""

from importlib import import_module
from typing import TYPE_CHECKING

from vrdu.errors import VrduError

if TYPE_CHECKING:
    from vrdu.jobs.batch import predict
    from vrdu.jobs.sampling import sample_shots
    from vrdu.jobs.task import Task, load
    from vrdu.jobs.tuning import tune

__all__ = ["Task", "VrduError", "load", "predict", "sample_shots", "tune"]
__version__ = "0.1.0"

_MODULES = {"Task": "task", "load": "task", "predict": "batch", "sample_shots": "sampling", "tune": "tuning"}


def __getattr__(name: str) -> object:
    # On first use, so that linking and reading start without torch.
    if name not in _MODULES:
        raise AttributeError(f"module 'vrdu' has no attribute {name!r}")
    return getattr(import_module(f"vrdu.jobs.{_MODULES[name]}"), name)
