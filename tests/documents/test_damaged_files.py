import random
from contextlib import suppress

import pytest

from benchmarks.bad_files import damaged, damaged_inside, workbook
from vrdu import VrduError
from vrdu.documents import Failure, Page, page_image, read, read_all
from vrdu.records import apply_sheets


def outcomes(path):
    """Damages the file again and again, and uses it as a command would."""
    data, chance = path.read_bytes(), random.Random(0)
    for _ in range(25):
        path.write_bytes(damaged(data, chance))
        (result,) = read_all(path)
        if isinstance(result, Failure):
            assert result.error.startswith(f"{path}: ") and "\n" not in result.error
        picture = page_image(Page(9, 9, (), str(path)), size=(8, 6))
        assert picture is None or (picture.size, picture.mode) == ((8, 6), "RGB")
        yield isinstance(result, Failure)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "gif", "bmp", "webp", "jp2"])
def test_a_damaged_picture_is_read_or_refused_in_one_line(save, scan, suffix):
    path = save(f"a.{suffix}", scan("Total").crop((36, 32, 68, 60)))
    assert read(path).pages[0].width == 32 and True in set(outcomes(path))


def test_a_damaged_pdf_is_read_or_refused_in_one_line(make_pdf):
    path = make_pdf(lambda canvas: canvas.drawString(40, 150, "Total 9.00"), pageCompression=0)
    assert set(outcomes(path)) == {True, False}


@pytest.mark.parametrize("damage", [damaged, damaged_inside])
def test_a_damaged_workbook_is_read_or_refused(save, native, damage):
    document, chance = read(save("a.json", native())), random.Random(0)
    data, totals = workbook(["file", "total"], ["a.json", 9.5]), []
    for _ in range(60):
        with suppress(VrduError):
            totals += [apply_sheets([document], values=save("a.xlsx", damage(data, chance)))[0].fields]
    assert {"total": "9.5"} in totals and len(totals) < 60


def test_a_sheet_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(501 * 10**6)
    with pytest.raises(VrduError, match="limit of 500 MB"):
        apply_sheets([], values=tmp_path / "a.csv")
