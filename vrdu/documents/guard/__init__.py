"""Running PDFium, OCR and unusual image decoders where a crash or a hang costs only one file.

The child is a plain subprocess. multiprocessing would import the user's script again and is refused inside a
worker process, and an executor cannot time one page of a call.
"""

from vrdu.documents.guard.child import begin_page, end_with_parent, loading
from vrdu.documents.guard.pool import abandoning, count_cores, count_lanes, guarded

__all__ = ["abandoning", "begin_page", "count_cores", "count_lanes", "end_with_parent", "guarded", "loading"]
