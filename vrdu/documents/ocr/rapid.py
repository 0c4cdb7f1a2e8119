"""RapidOCR's two packaged models, driven for speed and for tight word boxes.

Its own pipeline pads every line to 320 pixels, shrinks a long receipt until it cannot be read, keeps only
1,000 lines, and gives each word its line's margins. Its line classifier is never used.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from math import dist
from statistics import fmean, median

import cv2
import numpy as np
import onnxruntime
from PIL.Image import Image
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from vrdu.documents.geometry import bounds, stands_alone
from vrdu.documents.model import Page, Word
from vrdu.documents.ocr.models import detector, recogniser
from vrdu.processes import count_cores

Pixels = np.ndarray
"""(height, width, 3) bytes, blue first."""
Quad = np.ndarray
"""(4, 2) corners, clockwise from the top left."""

_DETECTION_WIDTH = 760
_TILE, _OVERLAP, _LONGEST = 2240, 96, 100_000
_FAINTEST_INK, _MARGIN = 20, 16
_SMALL_PRINT = 12
"""Lines lower than this many pixels, as the detector sees them, start to merge or go missing."""
_LINE_HEIGHT = 48
_STEP = 8
"""The recogniser makes one guess for each `_STEP` pixels of a line."""
_MIN_SCORE = 0.5
_UPRIGHT_SCORE = 0.95
"""Long lines score about 0.99 the right way up and 0.65 upside down."""


@dataclass(frozen=True)
class _Line:
    """Each character comes with its distance along the line, in pixels."""

    quad: Quad
    characters: list[tuple[str, float]]
    score: float


def read_page(picture: Image) -> Page:
    """The upright page, in the picture's pixels."""
    pixels = cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2BGR)
    turn, quads = 0, _detect(pixels)
    # Lines are found afresh after a turn, so a page reads the same whichever way it was scanned.
    if _is_sideways(quads):
        turn, pixels = 90, cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE)
        quads = _detect(pixels)
    lines = _read_lines(pixels, quads[:4])
    if _is_upside_down(pixels, lines):
        turn, pixels = turn + 180, cv2.rotate(pixels, cv2.ROTATE_180)
        lines, quads = [], _detect(pixels)
    lines += _read_lines(pixels, quads[len(lines) :])
    lines.sort(key=lambda line: (line.quad[0, 1], line.quad[0, 0]))
    words = tuple(word for line in lines if line.score >= _MIN_SCORE for word in _words(line))
    return Page(float(pixels.shape[1]), float(pixels.shape[0]), words, turn=turn)


@cache
def _alphabet() -> list[str]:
    """The recogniser's classes: CTC's blank, the characters stored in the model, and a space."""
    return ["", *recogniser().get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


def _run(model: onnxruntime.InferenceSession, pixels: Pixels) -> np.ndarray:
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)
    return model.run(None, {"x": planes / 127.5 - 1})[0]


def _resized(pixels: Pixels, width: int, height: int) -> Pixels:
    method = cv2.INTER_AREA if height < pixels.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)


def _detect(pixels: Pixels) -> list[Quad]:
    """The lines of text, longest first."""
    height, width = pixels.shape[:2]
    outline = DBPostProcess(box_thresh=0.5, max_candidates=10**6, unclip_ratio=1.6, use_dilation=True)
    largest = min(2, 2 * _DETECTION_WIDTH / min(width, height), _LONGEST / max(width, height))

    def find(zoom: float) -> list[Quad]:
        small = _resized(pixels, *(max(32, round(side * zoom / 32) * 32) for side in (width, height)))
        return list(np.asarray(outline(_text_map(small), (height, width))[0], np.float32))

    zoom = min(largest, _DETECTION_WIDTH / min(width, height))
    quads = find(zoom)
    if quads and median(min(_sides(quad)) for quad in quads) * zoom < _SMALL_PRINT and largest > 1.2 * zoom:
        quads = find(min(largest, 1.7 * zoom))
    return sorted(quads, key=lambda quad: -_sides(quad)[0])


def _text_map(pixels: Pixels) -> np.ndarray:
    """(1, 1, height, width) chances of text.

    Blank stretches are cut out first. That saves time, and the detector overlooks a line on an empty page.
    """
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    chances = np.zeros(grey.shape, np.float32)
    rows, columns = _changing_rows(grey), _changing_rows(grey.T)
    if len(rows) and len(columns):
        padding = (0, -len(rows) % 32), (0, -len(columns) % 32), (0, 0)
        paper = np.median(grey[::8, ::8])
        inked = np.pad(pixels[rows][:, columns], padding, constant_values=paper)
        chances[np.ix_(rows, columns)] = _in_tiles(inked)[: len(rows), : len(columns)]
    return chances[None, None]


def _changing_rows(grey: np.ndarray) -> np.ndarray:
    """The rows near one that differs from the rows above it. A frame or a plain background does not count."""
    changes = cv2.absdiff(grey, np.roll(grey, 3, axis=0)).max(axis=1) > _FAINTEST_INK
    return np.flatnonzero(np.convolve(changes, np.ones(2 * _MARGIN - 1), "same"))


def _in_tiles(pixels: Pixels) -> np.ndarray:
    """A long page goes through the detector in overlapping tiles, which bounds its memory."""
    axis = int(pixels.shape[1] > pixels.shape[0])
    length, maps = pixels.shape[axis], []
    for start in range(0, length, _TILE):
        first, end = max(start - _OVERLAP, 0), min(start + _TILE, length)
        tile = pixels.take(range(first, min(end + _OVERLAP, length)), axis)
        chances = _run(detector(count_cores()), tile)[0, 0]
        maps.append(chances.take(range(start - first, end - first), axis))
    return np.concatenate(maps, axis)


def _sides(quad: Quad) -> tuple[float, float]:
    return dist(quad[0], quad[1]), dist(quad[0], quad[3])


def _is_sideways(quads: Sequence[Quad]) -> bool:
    sides = [_sides(quad) for quad in quads]
    return sum(h for w, h in sides if h > 2 * w) > sum(w for w, h in sides if w > h)


def _is_upside_down(pixels: Pixels, sample: Sequence[_Line]) -> bool:
    if not sample or (score := fmean(line.score for line in sample)) >= _UPRIGHT_SCORE:
        return False
    flipped = (_recognise(pixels, np.roll(line.quad, 2, axis=0)) for line in sample)
    return fmean(line.score for line in flipped) > score + 0.05


def _read_lines(pixels: Pixels, quads: Sequence[Quad]) -> list[_Line]:
    """One line is too small to share between cores, and a padded batch is slower, so lines are shared out."""
    _alphabet()
    with ThreadPoolExecutor(count_cores()) as threads:
        return list(threads.map(partial(_read_line, pixels), quads))


def _read_line(pixels: Pixels, quad: Quad) -> _Line:
    """A tall box is a narrow character, or a note that runs up or down the margin."""
    width, height = _sides(quad)
    turns = (0,) if height < 2 * width else (0, 1, 3) if height < 3 * width else (1, 3)
    readings = (_recognise(pixels, np.roll(quad, turn, axis=0)) for turn in turns)
    return max(readings, key=lambda line: line.score)


def _recognise(pixels: Pixels, quad: Quad) -> _Line:
    width, height = (max(1, round(side)) for side in _sides(quad))
    # OpenCV cannot warp a picture with a side over 32,767 pixels.
    (left, top), (right, bottom) = (
        np.maximum(quad.min(axis=0) - 4, 0).astype(int),
        quad.max(axis=0).astype(int) + 5,
    )
    strip = cv2.warpAffine(
        pixels[top:bottom, left:right],
        np.column_stack([(quad[1] - quad[0]) / width, (quad[3] - quad[0]) / height, quad[0] - (left, top)]),
        (width, height),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    n_steps = max(4, round(_LINE_HEIGHT * width / height / _STEP))
    chances = _run(recogniser(), _resized(strip, n_steps * _STEP, _LINE_HEIGHT))[0]
    best = chances.argmax(axis=1)
    steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    characters = [(_alphabet()[best[step]], float(step) * width / n_steps) for step in steps]
    return _Line(quad, characters, float(chances[steps, best[steps]].mean()) if characters else 0.0)


def _words(line: _Line) -> Iterator[Word]:
    width, height = _sides(line.quad)
    runs: list[list[tuple[str, float]]] = [[]]
    for character, x in line.characters:
        last, last_x = runs[-1][-1] if runs[-1] else ("", x)
        if character.isspace() or stands_alone(character) or stands_alone(last) or x - last_x > 1.5 * height:
            runs.append([])
        if not character.isspace():
            runs[-1].append((character, x))
    runs = [run for run in runs if run]
    origin, along, down = line.quad[0], line.quad[1] - line.quad[0], line.quad[3] - line.quad[0]
    for number, run in enumerate(runs):
        start, end = run[0][1], run[-1][1]
        reach = 0.7 * (end - start) / (len(run) - 1) if len(run) > 1 else 0.4 * height
        left = max(start - reach, (runs[number - 1][-1][1] + start) / 2 if number else 0)
        right = min(end + reach, (runs[number + 1][0][1] + end) / 2 if number + 1 < len(runs) else width)
        # The detector leaves a margin above and below the ink.
        points = [origin + along * x / width + down * y for x in (left, right) for y in (0.13, 0.87)]
        box = bounds([round(value, 1) for value in np.ravel(points).tolist()])
        yield Word("".join(character for character, _ in run), box)
