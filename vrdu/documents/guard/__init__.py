"""Running PDFium, OCR and unusual image decoders where a crash or a hang costs only one file.

The child is a plain subprocess. multiprocessing would import the user's script again and is refused inside a
worker process, and an executor cannot time one page of a call.
"""

from vrdu.documents.guard.child import begin_page, loading
from vrdu.documents.guard.pool import abandoning, count_lanes, guarded, is_abandoned

__all__ = ["abandoning", "begin_page", "count_lanes", "guarded", "is_abandoned", "loading"]
