"""Each row of the benchmark: a function from a split's number to its figures, in percent or seconds."""

import random
import time
from collections import Counter
from functools import partial
from statistics import fmean

from msgspec.structs import replace

import vrdu
from benchmarks.accuracy.corpora import as_questions, invoices, own_ocr
from benchmarks.accuracy.finetuning import FineTuning
from vrdu.records import Tally, score_fields, spans_of
from vrdu.records.text import squeezed

KNOWLEDGE = {
    "none": (),
    "pooled": ("pooled",),
    "cues": ("cues",),
    "keys": ("keys",),
    "all": ("pooled", "cues", "keys"),
}


class Rows:
    def __init__(self, corpora, backbone, full_kb, results):
        self.data, self.backbone, self.full_kb, self.results = corpora, backbone, full_kb, results
        self.tune = partial(vrdu.tune, backbone=backbone, calibrate=False)

    def all(self):
        """Each row's name, its function and its number of splits, the most telling rows first."""
        rows = {
            "funsd-5": (self.funsd, 5),
            "funsd-5/no-start": (partial(self.funsd, start=False), 5),
            "funsd-5/fine-tuning": (self.funsd_baseline, 3),
            **{
                f"funsd-gold-{k}": (partial(self.funsd, shots=k, gold_segments=True), 5) for k in (1, 3, 5, 7)
            },
            **{f"cord-{k}": (partial(self.cord, shots=k), 3) for k in (1, 5)},
            **{f"cord-{k}/fine-tuning": (partial(self.cord_baseline, shots=k), 3) for k in (1, 5)},
            "funsd-149": (self.funsd_all, 1),
            "funsd-149/fine-tuning": (self.funsd_all_baseline, 1),
            "rvl": (self.rvl, 1),
            "rvl/tf-idf": (self.rvl_baseline, 1),
            "funsd-qa": (self.funsd_qa, 5),
            "cord-qa": (partial(self.qa, path="cord-qa/cord_layoutllm_test.json", n_train=10, n_test=38), 3),
            "docvqa": (
                partial(self.qa, path="docvqa/docvqa_val_squad_format.json", n_train=100, n_test=200),
                1,
            ),
            **{f"sroie-{k}": (partial(self.sroie, count=k), 3) for k in (5, 20)},
            "invoices": (self.invoices, 3),
            "invoices/no-knowledge": (partial(self.invoices, knowledge=()), 3),
            "funsd-ocr": (self.funsd_ocr, 5),
            **{
                f"knowledge/{name}": (partial(self.funsd, knowledge=uses), 5)
                for name, uses in KNOWLEDGE.items()
            },
            "funsd-5/pptser": (partial(self.funsd, method="pptser"), 1),
            "funsd-5/pptser-mean": (partial(self.funsd, method="pptser", over_heads="mean"), 1),
            "funsd-5/knowvrdu": (partial(self.funsd, method="knowvrdu"), 1),
            "funsd-qa/knowvrdu": (partial(self.funsd_qa, method="knowvrdu"), 1),
            "rvl/knowvrdu": (partial(self.rvl, method="knowvrdu"), 1),
            "tuning-time": (self.tuning_time, 1),
        }
        if self.full_kb:
            for name, uses in list(KNOWLEDGE.items())[1:]:
                rows[f"knowledge-full/{name}"] = (partial(self.funsd, knowledge=uses, kb=self.full_kb), 5)
        return rows

    def funsd(self, split, shots=5, **options):
        task = self.tune(self.data.funsd_split(shots, split), seed=split, **options)
        return {"f1": 100 * task.evaluate(self.data.funsd("testing")).f1}

    def funsd_all(self, split):
        return {"f1": 100 * self.tune(self.data.funsd("training")).evaluate(self.data.funsd("testing")).f1}

    def cord(self, split, shots):
        train = self.data.cord_split(shots, split)
        return {
            "f1": 100 * self.tune(train, seed=split).evaluate(self.data.cord("test")).f1,
            "documents": len(train),
        }

    def funsd_baseline(self, split):
        train = self.data.funsd_split(5, split)
        model = FineTuning(self.backbone, train, seed=split, bf16=True)
        return _converged(model, self.data.funsd_unused(train, 25), self.data.funsd("testing"), 25, 400)

    def funsd_all_baseline(self, split):
        unused = self.data.funsd_unused([], 15)
        train = [each for each in self.data.funsd("training") if each not in unused]
        return _converged(
            FineTuning(self.backbone, train, seed=split, bf16=True),
            unused,
            self.data.funsd("testing"),
            150,
            1800,
        )

    def cord_baseline(self, split, shots):
        model = FineTuning(
            self.backbone, self.data.cord_split(shots, split), seed=split, batch_size=2, bf16=True
        )
        interval = 50 if shots == 1 else 80
        return _converged(model, self.data.cord("val"), self.data.cord("test"), interval, 10 * interval)

    def tuning_time(self, split):
        """Both start from the backbone on disk. The baseline's checks are left out of its time."""
        train = self.data.funsd_split(5, split)
        steps = round(fmean(each["steps"] for each in self.results["funsd-5/fine-tuning"].values()))
        figures = {"steps": steps}
        for name, job in {
            "vrdu": lambda: vrdu.tune(train, backbone=self.backbone),
            "fp32": lambda: FineTuning(self.backbone, train, seed=split).train(steps),
            "bf16": lambda: FineTuning(self.backbone, train, seed=split, bf16=True).train(steps),
        }.items():
            started = time.perf_counter()
            job()
            figures[f"{name} seconds"] = time.perf_counter() - started
        return figures

    def rvl(self, split, **options):
        task = self.tune(self.data.rvl("train"), task="classify", **options)
        return {"accuracy": 100 * task.evaluate(self.data.rvl("test")).accuracy}

    def rvl_baseline(self, split):
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import GridSearchCV
        from sklearn.pipeline import Pipeline

        def table(part):
            documents = self.data.rvl(part)
            return [" ".join(word.text for word in each.words) for each in documents], [
                each.class_ for each in documents
            ]

        model = Pipeline([("words", TfidfVectorizer()), ("fit", LogisticRegression(max_iter=1000))])
        search = GridSearchCV(model, {"words__sublinear_tf": [False, True], "fit__C": [1, 10, 100]})
        return {"accuracy": 100 * search.fit(*table("train")).score(*table("test"))}

    def funsd_qa(self, split, **options):
        train = random.Random(split).sample(self.data.funsd("training"), 10)
        task = self.tune(map(as_questions, train), task="qa", seed=split, **options)
        scores = task.evaluate(
            each for each in map(as_questions, self.data.funsd("testing")) if each.questions
        )
        return {"anls": 100 * scores.anls, "no answer": 100 * scores.no_answer}

    def qa(self, split, path, n_train, n_test):
        documents = self.data.many(path, split)
        task = self.tune(documents[:n_train], task="qa", seed=split)
        return {"anls": 100 * task.evaluate(documents[n_train : n_train + n_test]).anls}

    def sroie(self, split, count):
        """Tuned on typed values of receipts below 400, and tested on 400 to 599."""
        task = self.tune(
            self.data.sroie(random.Random(split).sample(range(400), count)), seed=split, calibrate=True
        )
        test = self.data.sroie(range(400, 600))
        judged = [
            (result.fields[label].score, label, tally)
            for document, result in zip(test, task.predict(test), strict=True)
            for label, tally in score_fields(document, result.fields).items()
        ]
        ranked = [(score, tally.right) for score, _, tally in sorted(judged, key=lambda each: each[0])]
        errors = [1 - right for _, right in ranked]
        tenths = [ranked[len(ranked) * n // 10 : len(ranked) * (n + 1) // 10] for n in range(10)]
        return {
            "f1": 100 * sum((tally for _, _, tally in judged), Tally()).f1,
            "errors in least sure 30%": 100 * sum(errors[: round(0.3 * len(errors))]) / sum(errors),
            "calibration error": 100
            * fmean(abs(fmean(score - right for score, right in own)) for own in tenths),
            **{
                name: 100 * sum((tally for _, label, tally in judged if label == name), Tally()).f1
                for name in task.labels
            },
        }

    def invoices(self, split, **options):
        """Tuned on the typed values of five generated layouts, and tested on 100 others and on real ones."""
        train = [replace(each, entities=None) for each in invoices(range(1000 + 5 * split, 1005 + 5 * split))]
        task = self.tune(train, seed=split, **options)
        scores, real = task.evaluate(invoices(range(2000, 2100))), task.evaluate(self.data.real_invoices())
        return {
            "field f1": 100 * scores.fields.f1,
            "row f1": 100 * scores.rows.f1,
            "real row f1": 100 * real.rows.f1,
        }

    def funsd_ocr(self, split):
        """An entity is judged by its OCR words, and by its true text but for case and spaces."""
        task = self.tune(map(own_ocr, self.data.funsd_split(5, split)), seed=split)
        forms = self.data.funsd("testing")
        scans = list(map(own_ocr, forms))
        tallies = dict.fromkeys(("f1 by words", "ceiling by words", "f1 by text", "ceiling by text"), Tally())
        for form, scan, result in zip(forms, scans, task.predict(scans), strict=True):
            n_unread = len(form.entities) - len(scan.entities)
            for name, spans in ("f1", result.entities), ("ceiling", spans_of(scan)):
                by_words = _tally(spans, scan.entities, lambda each: frozenset(each.words))
                tallies[f"{name} by words"] += by_words + Tally(expected=n_unread)
                tallies[f"{name} by text"] += _tally(spans, spans_of(form), lambda each: squeezed(each.text))
        return {name: 100 * tally.f1 for name, tally in tallies.items()}


def _tally(predicted, expected, key):
    given, wanted = (Counter((each.label, key(each)) for each in own) for own in (predicted, expected))
    return Tally((given & wanted).total(), given.total(), wanted.total())


def _converged(model, unused, test, interval, max_steps):
    steps, strict, curve = model.converge(unused, interval=interval, max_steps=max_steps)
    return {"f1": 100 * model.score(model.tag(test), strict).f1, "steps": steps, "curve": curve}
