import json

import pytest

from vrdu.documents import Entity, Word, read, read_all
from vrdu.errors import VrduError


def rectangle(name, x, y, width, height, **value):
    value = {"x": x, "y": y, "width": width, "height": height, **value}
    return {"id": name, "original_width": 200, "original_height": 100, "value": value}


def task(image, *results):
    return {"data": {"image": image}, "annotations": [{"result": list(results)}]}


@pytest.fixture
def receipt(save, native, blank):
    save("scans/my receipt.png", blank)
    save("scans/my receipt.json", native("Total 9.00 EUR No:0116"))


@pytest.mark.parametrize(
    "address",
    [
        "/data/upload/3/0a1b2c3d-my_receipt.png",
        "/data/local-files/?d=scans/my%20receipt.png",
        "s3://bucket/my receipt.png?token=1",
    ],
)
def test_label_studio_rectangles_label_the_words_under_them(save, receipt, tmp_path, address):
    key = rectangle("k", 4, 8, 17, 14, rectanglelabels=["key"])
    total = rectangle("v", 24, 8, 37, 14, rectanglelabels=["total"])
    relation = {"type": "relation", "from_id": "v", "to_id": "k", "direction": "left"}
    export = save("export.json", [task(address, key, total, relation, {"value": {"choices": ["receipt"]}})])
    (document,) = read_all(tmp_path)
    assert document.entities == (Entity("key", (0,)), Entity("total", (1, 2)))
    assert (document.pairs, document.class_) == (((0, 1),), "receipt")
    assert read(export) == document


def test_a_rotated_rectangle_turns_about_its_corner_in_pixels(save, receipt):
    # 14 x 76 pixels hanging from (47, 22), swung a quarter turn back so that it runs to the right.
    mark = rectangle("v", 23.5, 22, 7, 76, rotation=270, rectanglelabels=["total"])
    assert read(save("export.json", [task("my receipt.png", mark)])).entities == (Entity("total", (1, 2)),)


@pytest.mark.parametrize("typed", [{}, {"text": ["0116"]}])
def test_a_mark_on_part_of_a_word_leaves_the_key_out(save, receipt, typed):
    mark = rectangle("n", 71, 8, 10, 14, rectanglelabels=["number"], **typed)
    assert read(save("export.json", [task("my receipt.png", mark)])).entities == (
        Entity("number", (3,), start=3),
    )


def test_the_ocr_template_needs_no_picture(save):
    results = [
        rectangle("a", 10, 10, 50, 20),
        rectangle("a", 10, 10, 50.001, 20, labels=["total"]),
        rectangle("a", 10, 10, 50, 20, text=["Total 9.00"]),
        rectangle("b", 10, 50, 20, 20, text=["Bye"]),
    ]
    for data in (
        task("gone.png", *results),
        {"data": {"ocr": "gone.png"}, "predictions": [{"result": results}]},
    ):
        document = read(save("export.json", data))
        assert document.words[1:] == [Word("9.00", (80, 10, 120, 30)), Word("Bye", (20, 50, 60, 70))]
        assert document.entities == (Entity("total", (0, 1)),)


def test_only_the_newest_finished_annotation_counts(save, receipt):
    def annotation(label, day, **more):
        return {
            "result": [rectangle("a", 4, 8, 17, 14, labels=[label])],
            "updated_at": f"2024-01-0{day}",
            **more,
        }

    annotations = [annotation("new", 2), annotation("old", 1), annotation("skipped", 3, was_cancelled=True)]
    data = {"image": "my receipt.png"}
    tasks = [
        {"data": data, "annotations": annotations},
        {"data": data, "annotations": [], "predictions": annotations},
    ]
    done, untouched = read_all(save("export.json", tasks))
    assert (done.entities, untouched.entities) == ((Entity("new", (0,)),), None)


def test_a_picture_that_is_missing_or_doubled_fails_only_its_task(save, receipt, blank):
    save("a/1.png", blank), save("b/1.png", blank)
    mark = rectangle("a", 4, 8, 17, 14, labels=["x"])
    missing, doubled, found = read_all(
        save("export.json", [task(name, mark) for name in ("2.png", "1.png", "my receipt.png")])
    )
    assert "'2.png'" in missing.error and "'1.png'" in doubled.error
    assert found.entities == (Entity("x", (0,)),)


def test_corrected_pre_annotations_return_to_their_document(save, native, caplog):
    page = native()["pages"][0] | {"turn": 90}
    source = save("inbox/a.json", {"pages": [page] * 3, "entities": [{"label": "old", "words": [0]}]})
    tasks = [
        task("", rectangle("a", 24, 8, 17, 14, labels=["fax"]))
        | {"data": {"ocr": "data:image/png;base64,", "source": str(source), "page": number}}
        for number in (1, 3)
    ]
    document = read(save("downloads/export.json", tasks))
    assert (document.source, document.entities) == (str(source), (Entity("fax", (1,)), Entity("fax", (3,))))
    assert document.pages[1].words == () and "pages with no annotation: 2" in caplog.text


def test_azure_labels_join_their_ocr_file_and_report_what_they_miss(save, native, tmp_path, caplog):
    def label(name, left, page=1):
        right = left + 0.15
        return {
            "label": name,
            "value": [
                {"page": page, "text": "", "boundingBoxes": [[left, 0.1, right, 0.1, right, 0.2, left, 0.2]]}
            ],
        }

    labels = [
        label("in~1out", 0.05),
        label("items/4/price", 0.25),
        label("taxes/VAT/rate", 0.45),
        label("seal", 0.8),
        label("late", 0.05, page=2),
    ]
    save("fields.json", {"fields": [{"fieldKey": "seal", "fieldType": "string"}]})
    save("a.pdf.ocr.json", native("in 9.00 19%"))
    save("a.pdf.labels.json", {"document": "a.pdf", "labels": labels})
    (document,) = read_all(tmp_path)
    assert document.entities == (
        Entity("in/out", (0,)),
        Entity("items.price", (1,), row=0),
        Entity("taxes.VAT.rate", (2,)),
    )
    assert document.source.endswith("a.pdf.ocr.json")
    assert "2 labels that have no word under them: seal, late" in caplog.text


def test_docile_labels_keep_their_line_items(save, native):
    save("ocr/a.json", native())
    cell = {
        "fieldtype": "code",
        "page": 0,
        "bbox": [0.25, 0.1, 0.4, 0.2],
        "text": "555-0100",
        "line_item_id": 2,
    }
    document = read(save("annotations/a.json", {"field_extractions": [], "line_item_extractions": [cell]}))
    assert document.entities == (Entity("code", (1,), row=2),)


def test_ppocrlabel_classes_become_entities(save):
    box = {"transcription": "9 EUR", "points": [[0, 0], [50, 0], [50, 9], [0, 9]]}
    document = read(
        save("Label.txt", "a.png\t" + json.dumps([box | {"key_cls": "None"}, box | {"key_cls": "total"}]))
    )
    assert document.entities == (Entity("total", (2, 3)),)


def test_typed_values_keep_their_spelling(save, make_pdf):
    path = make_pdf(lambda canvas: canvas.drawString(20, 100, "Total 9.50"))
    save(
        "a.json",
        '[{"total": 9.50, "tax": null, "date": "", "seller": {"zip": "0123"}, "lines": [{"qty": 1}]}]',
    )
    document = read(path)
    assert document.fields == {"total": "9.50", "tax": None, "seller.zip": "0123"}
    assert document.rows == ({"qty": "1"},)


def test_native_labels_may_lie_beside_their_document(save, make_pdf):
    path = make_pdf(lambda canvas: canvas.drawString(20, 100, "Total 9.50"))
    save("a.json", {"fields": {"total": "9.50"}, "class": "receipt"})
    assert (read(path).fields, read(path).class_) == ({"total": "9.50"}, "receipt")


def test_values_with_no_document_are_an_error(save):
    with pytest.raises(VrduError, match="put its document beside it"):
        read(save("a.json", {"total": "9.50"}))
