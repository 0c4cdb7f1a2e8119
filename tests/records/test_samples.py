import sys

from vrdu import samples
from vrdu.documents import read


def test_the_packaged_samples_are_what_the_script_draws(invoices, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["make_invoices", str(tmp_path), "--samples"])
    invoices.main()
    drawn = [path for path in tmp_path.glob("*/*") if path.suffix != ".pdf"]
    assert len(drawn) == 10
    for path in drawn:
        assert path.read_text() == (samples.FOLDER / path.relative_to(tmp_path)).read_text()


def test_each_pdf_prints_the_words_of_its_truth(truths):
    for truth in truths:
        printed = read(truth.pages[0].image)
        assert sorted(word.text for word in printed.words) == sorted(word.text for word in truth.words)
