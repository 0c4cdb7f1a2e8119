"""What tuning found in the labels, and how well the task did on documents that it was not shown."""

from msgspec import Struct

from vrdu.documents import Failure
from vrdu.records.locating import Status
from vrdu.records.scoring import Evaluation


class TuningReport(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """`labels` counts each label's values by status, and `scarce` names those with too few examples."""

    documents: int
    labels: dict[str, dict[Status, int]]
    scarce: tuple[str, ...] = ()
    cross_validation: Evaluation | None = None
    failures: tuple[Failure, ...] = ()
