"""Results: fields, pairs and rows; values; scoring; output files."""

from vrdu.records.comparing import Tally, is_right, score_fields, score_pairs, score_rows, spans_of
from vrdu.records.conventions import Conventions, learn_conventions
from vrdu.records.fields import FieldReader
from vrdu.records.locating import Target, count_statuses, locate
from vrdu.records.pairs import make_pairs
from vrdu.records.results import Answer, Field, Pair, Result, Span, lowest_score
from vrdu.records.review import Entry, render_review
from vrdu.records.rows import make_rows
from vrdu.records.sheets import apply_sheets
from vrdu.records.writers import open_writer, output_files, output_format

__all__ = [
    "Answer",
    "Conventions",
    "Entry",
    "Field",
    "FieldReader",
    "Pair",
    "Result",
    "Span",
    "Tally",
    "Target",
    "apply_sheets",
    "count_statuses",
    "is_right",
    "learn_conventions",
    "locate",
    "lowest_score",
    "make_pairs",
    "make_rows",
    "open_writer",
    "output_files",
    "output_format",
    "render_review",
    "score_fields",
    "score_pairs",
    "score_rows",
    "spans_of",
]
