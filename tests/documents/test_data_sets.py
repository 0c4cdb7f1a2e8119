import pytest

from vrdu.documents import Entity, Question, Word, find_lines, read, read_all
from vrdu.errors import VrduError


def item(number, label, *texts, linking=()):
    words = [
        {"text": text, "box": [10 + 30 * n, 10 + 20 * number, 35 + 30 * n, 20 + 20 * number]}
        for n, text in enumerate(texts)
    ]
    return {"id": number, "label": label, "words": words, "linking": linking}


FORM = [
    item(0, "other", "Page"),
    item(1, "question", "FAX:", linking=[[1, 2], [1, 3]]),
    item(2, "answer", "555", "", linking=[[1, 2]]),
    item(3, "answer", ""),
]


def test_funsd_takes_its_size_from_the_image_in_the_sibling_folder(save, blank):
    picture = save("images/a.png", blank)
    document = read(save("annotations/a.json", {"form": FORM}))
    assert (document.pages[0].width, document.pages[0].image) == (200, str(picture))
    assert document.entities == (Entity("question", (1,)), Entity("answer", (2, 3)))
    assert (document.pairs, document.segments) == (((0, 1),), ((0,), (1,), (2, 3), (4,)))


def test_funsd_reads_with_no_image(save):
    (page,) = read(save("a.json", {"form": FORM})).pages
    assert (page.width, page.height, page.image, len(page.words)) == (75, 90, None, 5)
    assert read(save("blank.json", {"form": []})).words == []


def test_xfund_holds_many_forms_and_claims_their_images(save, blank, tmp_path):
    forms = [
        {
            "id": f"zh_{n}",
            "document": [item(0, "question", *"姓名：")],
            "img": {"fname": f"zh_{n}.jpg", "width": 200, "height": 100},
        }
        for n in range(2)
    ]
    path = save("zh.train.json", {"lang": "zh", "documents": forms})
    picture = save("zh.train/zh_0.jpg", blank)
    first, second = read_all(tmp_path)
    assert [word.text for word in first.words] == ["姓", "名", "："]
    assert first.entities == (Entity("question", (0, 1, 2)),)
    assert (first.pages[0].image, second.source) == (str(picture), f"{path}#zh_1")
    with pytest.raises(VrduError, match="several documents"):
        read(path)


def test_cord_groups_its_line_items(save):
    quad = {"x1": 10, "y1": 12, "x2": 40, "y2": 10, "x3": 41, "y3": 20, "x4": 11, "y4": 22}
    lines = [
        {
            "category": category,
            "group_id": group,
            "words": [{"quad": quad, "text": "x", "is_key": 0, "row_id": 1}],
        }
        for category, group in [("menu.nm", 7), ("menu.nm", 4), ("menu.price", 7), ("total.total_price", 9)]
    ]
    document = read(
        save("a.json", {"valid_line": lines, "meta": {"image_size": {"width": 90, "height": 300}}})
    )
    assert [entity.row for entity in document.entities] == [0, 1, 0, None]
    assert (document.words[0].box, document.pages[0].height) == ((10, 10, 41, 22), 300)
    assert document.segments == ((0,), (1,), (2,), (3,))


def test_cord_r_cuts_words_at_spaces_and_labels_by_offsets(save):
    characters = [
        {"id": n, "text": text, "box": [n * 5, 0, n * 5 + 5, 9]} for n, text in enumerate("2xIce tea")
    ]
    labels = [{"label": "menu.cnt", "word_idx": [0, 1]}, {"label": "menu.nm", "word_idx": list(range(2, 9))}]
    document = read(
        save(
            "a.json",
            {
                "img": {"width": 99, "height": 99},
                "document": [{"words": characters}],
                "label_entities": labels,
            },
        )
    )
    assert document.words == [Word("2xIce", (0, 0, 25, 9)), Word("tea", (30, 0, 45, 9))]
    assert document.entities == (Entity("menu.cnt", (0,), end=2), Entity("menu.nm", (0, 1), start=2))
    assert document.segments == ((0, 1),)


def test_sroie_joins_its_three_folders(save, blank, tmp_path):
    save("box/0.csv", b'0,0,100,0,100,9,0,9,"A, 9,000,\r\n\r\n')
    save("key/0.json", {"total": "9,000", "date": ""})
    picture = save("img/0.jpg", blank)
    (document,) = read_all(tmp_path)
    assert document.words == [Word('"A,', (0, 0, 30, 9)), Word("9,000,", (40, 0, 100, 9))]
    assert (document.fields, document.source) == ({"total": "9,000"}, str(picture))
    assert read(tmp_path / "box/0.csv").fields == document.fields


def test_text_with_no_boxes_is_laid_out_whole_and_in_order(save):
    text = [f"word{n}" for n in range(1500)]
    answers = [{"text": "word7", "answer_start": -1}] * 2
    paragraph = {"context": " ".join(text), "qas": [{"question": "Which?", "answers": answers}]}
    for data in ([paragraph], {"data": [{"paragraphs": [paragraph]}]}):
        document = read(save("a.json", data))
        ordered = [page.words[i].text for page in document.pages for line in find_lines(page) for i in line]
        assert (ordered, len(document.pages)) == (text, 3)
        assert document.questions == (Question("Which?", ("word7",)),)


def test_questions_on_one_receipt_share_a_document(save):
    records = [
        {
            "ocr": [text],
            "poly": [[1, 1, 9, 1, 9, 5, 1, 5]],
            "img_size": {"w": 20, "h": 30},
            "question": question,
            "answer": text,
        }
        for text, question in [("5", "Tax?"), ("7", "Tax?"), ("5", "Total?")]
    ]
    first, second = read_all(save("a.json", records))
    assert first.questions == (Question("Tax?", ("5",)), Question("Total?", ("5",)))
    assert second.words == [Word("7", (1, 1, 9, 5))]


def test_docvqa_takes_words_from_the_files_of_its_images(save, native, blank, tmp_path):
    save("documents/a.png", blank), save("documents/a.json", native())
    save(
        "val.json",
        {"data": [{"questionId": 1, "question": "Fax?", "image": "documents/a.png", "answers": ["5"]}]},
    )
    (document,) = read_all(tmp_path)
    assert (document.questions, document.words[0].text) == ((Question("Fax?", ("5",)),), "FAX:")
