"""The `tesseract` program."""

import io
import os
import subprocess
from math import sqrt

from PIL.Image import Image

from vrdu.documents.geometry import resized
from vrdu.documents.model import Page, Word
from vrdu.documents.readers.tesseract import rows
from vrdu.errors import VrduError
from vrdu.processes import end_with_parent

_WIDTH = 1500
"""Tesseract misreads small letters, so a narrower page is enlarged."""
_UPRIGHT_CONFIDENCE = 60


def read_page(picture: Image) -> Page:
    """The upright page, in the picture's pixels."""
    zoom = max(1, min(2, _WIDTH / min(picture.size), sqrt(12e6 / (picture.width * picture.height))))
    zoom = min(zoom, 32_000 / max(picture.size))
    grey = picture.convert("L").resize((round(picture.width * zoom) or 1, round(picture.height * zoom) or 1))
    best, best_score = Page(1, 1, ()), -1.0
    for turn in (0, 90, 270, 180):
        turned = grey.rotate(-turn, expand=True)
        words = _read(turned)
        level = [(len(word.text), confidence) for word, confidence in words if _is_level(word)]
        score = sum(length * confidence for length, confidence in level if confidence > _UPRIGHT_CONFIDENCE)
        if score > 1.5 * best_score:
            best, best_score = Page(*turned.size, tuple(word for word, _ in words), turn=turn), score
        n_characters = sum(len(word.text) for word, _ in words)
        if n_characters and sum(a * b for a, b in level) > _UPRIGHT_CONFIDENCE * n_characters:
            break
    width, height = picture.size[::-1] if best.turn % 180 else picture.size
    return resized(best, float(width), float(height))


def _is_level(word: Word) -> bool:
    """Tesseract also reads some lines that run down the page."""
    left, top, right, bottom = word.box
    return len(word.text) < 3 or right - left > bottom - top


def _read(grey: Image) -> list[tuple[Word, float]]:
    data = io.BytesIO()
    grey.save(data, "PPM")
    # Mode 11 looks for scattered text, as on a form. More threads only slow Tesseract down.
    command = ["tesseract", "-", "-", "--psm", "11", "--dpi", "200", "-c", "tessedit_create_tsv=1"]
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    try:
        done = subprocess.run(
            command,
            input=data.getvalue(),
            env=environment,
            capture_output=True,
            check=True,
            preexec_fn=end_with_parent(),
        )
    except FileNotFoundError as error:
        raise VrduError("Tesseract is not installed; install it, or leave out --ocr tesseract") from error
    except subprocess.CalledProcessError as error:
        cause = " ".join((error.stderr or b"no answer").decode(errors="replace").split())
        raise VrduError(f"Tesseract failed ({cause[:200]}); try --ocr rapidocr") from error
    return [(row.word, row.confidence) for row in rows(done.stdout.decode()) if row.word.text]
