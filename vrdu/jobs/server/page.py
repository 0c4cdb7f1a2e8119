"""The page to drop a document on."""

from pathlib import Path

from vrdu.records.review.page import review_script, script_hash


def render_page() -> tuple[str, str]:
    """The HTML and its Content-Security-Policy, which the review page in its frame inherits."""
    folder = Path(__file__).parent
    template, script = ((folder / name).read_text(encoding="utf-8") for name in ("page.html", "page.js"))
    policy = (
        "default-src 'none'; connect-src 'self'; frame-src blob:; img-src data:; style-src 'unsafe-inline'; "
        f"script-src {script_hash(script)} {script_hash(review_script())}; frame-ancestors 'none'"
    )
    return template.replace("{{script}}", script), policy
