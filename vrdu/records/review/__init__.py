"""The review page: one self-contained HTML file for checking, fixing and labelling documents."""

from vrdu.records.review.page import Entry, Mention, render_review

__all__ = ["Entry", "Mention", "render_review"]
