"""The pictures of pages: image files, their frames, and rendered PDFs."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from vrdu.documents.guard import guarded, loading
from vrdu.documents.kinds import Kind, head_of, kind_of
from vrdu.documents.model import Page
from vrdu.documents.options import ReadOptions
from vrdu.errors import VrduError

if TYPE_CHECKING:
    from PIL.Image import Image

log = logging.getLogger(__name__)

# Pillow knows many more, and hands some of them to other programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000")
_EXIF_ORIENTATION = 274
_PLAIN_FORMATS, _PLAIN_PIXELS = ("PNG", "JPEG", "BMP"), 25e6
_DETAIL = 4
"""A page that is to be squeezed to a size is drawn or decoded at least this many times as large."""


def page_image(
    page: Page,
    options: ReadOptions | None = None,
    *,
    longest: int = 2000,
    size: tuple[int, int] | None = None,
) -> Image | None:
    """The upright RGB picture of the whole page, at most `longest` pixels a side, or squeezed to `size`.

    A box maps onto it by `image.width / page.width` and `image.height / page.height`. None if the page
    has no picture, or, with a warning, if the picture cannot be read.
    """
    if page.image is None:
        return None
    path, options = Path(page.image), options or ReadOptions()
    try:
        if not path.is_file():
            raise VrduError("no such file")
        options.check_file(path)
        if kind_of(path) is Kind.PDF or not _is_plain(path, options):
            return guarded(f"{__name__}:draw", path, options, page.frame, page.turn, longest, size)
        return draw(path, options, page.frame, page.turn, longest, size)
    except VrduError as error:
        log.warning("%s: %s; going on without this picture", path, error)
        return None


def draw(
    path: Path, options: ReadOptions, frame: int, turn: int, longest: int, size: tuple[int, int] | None
) -> Image:
    """What `page_image` gives, made in this process."""
    with loading():
        from PIL import Image

    longest = _DETAIL * max(size) if size else longest
    if kind_of(path) is Kind.PDF:
        with loading():
            from vrdu.documents import pdf

        picture = pdf.render(path, frame, options, longest=longest)
    else:
        picture = _decode(path, frame, options, longest)
    if size:
        picture = picture.resize(size[::-1] if turn % 180 else size, Image.Resampling.BILINEAR)
    else:
        picture.thumbnail((longest, longest))
    return picture.rotate(-turn, expand=True).convert("RGB")


def _is_plain(path: Path, options: ReadOptions) -> bool:
    """Whether decoding is one pass of zlib or libjpeg over a modest picture, and so needs no guard."""
    with _opened(path, options) as image:
        is_modest = image.width * image.height <= _PLAIN_PIXELS
        return image.format in _PLAIN_FORMATS and is_modest and "progressive" not in image.info


def picture_sizes(path: Path, options: ReadOptions) -> list[tuple[float, float]]:
    """The width and height of each page of an image or PDF as a viewer shows it. Decodes no pixels."""
    if kind_of(path) is Kind.PDF:
        return guarded("vrdu.documents.pdf:page_sizes", path, options)
    sizes: list[tuple[float, float]] = []
    with _opened(path, options) as image:
        for frame in range(_count_frames(image, options)):
            image.seek(frame)
            options.check_pixels(image.width * image.height)
            # Pillow reports the size of a TIFF frame already turned.
            sideways = image.format != "TIFF" and _orientation(image) in (5, 6, 7, 8)
            sizes.append(image.size[::-1] if sideways else image.size)
    return sizes


def count_pages(path: Path, options: ReadOptions) -> int:
    """Only a PDF or a TIFF can have several, so no other picture is opened."""
    has_pages = kind_of(path) is Kind.PDF or head_of(path).startswith((b"II", b"MM"))
    return len(picture_sizes(path, options)) if has_pages else 1


def load_image(path: Path, frame: int, options: ReadOptions) -> Image:
    """One page of an image file as a viewer shows it: RGB, on white, with its EXIF rotation applied."""
    return _decode(path, frame, options).convert("RGB")


def _decode(path: Path, frame: int, options: ReadOptions, longest: int | None = None) -> Image:
    """Grey stays grey, which is quicker to resize. A JPEG may come out as small as `longest`."""
    from PIL import Image, ImageOps

    with _opened(path, options) as image:
        image.seek(frame)
        options.check_pixels(image.width * image.height)
        if longest:
            zoom = longest / max(image.size)
            image.draft(None, (ceil(image.width * zoom), ceil(image.height * zoom)))
        image.load()
        if _orientation(image) != 1:
            image = ImageOps.exif_transpose(image)
        if image.mode.startswith(("I", "F")):
            # Pillow clips 16-bit greys to 8 bits, which would leave a white page.
            image = image.convert("F")
            brightest = max(float(image.getextrema()[1]), 1.0)  # type: ignore[arg-type]
            image = image.point(lambda value: value * (255 / brightest))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("L" if image.mode in ("1", "L", "F") else "RGB")


@contextmanager
def _opened(path: Path, options: ReadOptions) -> Iterator[Image]:
    """An image file with no pixels decoded yet. Whatever Pillow raises inside becomes a VrduError."""
    from PIL import Image

    # Pillow's own guard is lower than our limit, and has no setting per file.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, options.max_megapixels * 10**6)
    # Its warnings are about metadata. `catch_warnings` is no use: among threads it would silence everything.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        options.check_pixels(float("inf"))
    except Image.UnidentifiedImageError as error:
        raise VrduError("is not an image that can be read; save it as PNG, JPEG, TIFF or PDF") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, OverflowError) as error:
        raise VrduError(f"is a damaged image ({error}); scan or copy it again") from error


def _count_frames(image: Image, options: ReadOptions) -> int:
    """Only a TIFF has pages: the further frames of a JPEG or GIF are previews or animation."""
    n_frames = 1
    while image.format == "TIFF":
        try:
            image.seek(n_frames)
        except EOFError:
            break
        n_frames += 1
        options.check_pages(n_frames)
    return n_frames


def _orientation(image: Image) -> int:
    # Asking a PNG for EXIF that it lacks decodes all of its pixels.
    return image.getexif().get(_EXIF_ORIENTATION, 1) if "exif" in image.info else 1
