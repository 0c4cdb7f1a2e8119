"""The baseline: stock transformers token classification, all weights trained, on vrdu's own inputs.

It reads the same words, boxes, order and windows. It is checked on training pages that the split leaves
unused, and stopped at the first checkpoint within 0.5 F1 of its best.
"""

import copy
import random
from itertools import count

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification

from vrdu.fusion.backbones import load_backbone
from vrdu.fusion.inputs import encode
from vrdu.records import Result, Span
from vrdu.records.scoring import evaluate

RATE = 5e-5
WARM_UP_STEPS = 10
TOLERANCE = 0.005
PATIENCE = 3


class FineTuning:
    def __init__(self, name, documents, *, seed, batch_size=1, bf16=False):
        torch.manual_seed(seed)
        self.backbone, self.bf16 = load_backbone(name), bf16
        self.labels = sorted({entity.label for each in documents for entity in each.entities})
        # In bfloat16 on a CPU, eager attention is the faster of the two stock kinds.
        self.model = AutoModelForTokenClassification.from_pretrained(
            name, num_labels=1 + 2 * len(self.labels), attn_implementation="eager" if bf16 else None
        )
        self.optimizer = torch.optim.AdamW(self.model.parameters(), RATE, fused=True)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.optimizer, lambda n: min(1, (n + 1) / WARM_UP_STEPS)
        )
        windows = [self._window(view, each) for each in documents for view in self._views(each)]
        shuffler = random.Random(seed)
        stream = (window for _ in count() for window in shuffler.sample(windows, len(windows)))
        self.batches = ([next(stream) for _ in range(batch_size)] for _ in count())

    def train(self, n_steps):
        self.model.train()
        for _ in range(n_steps):
            self._forward(next(self.batches)).loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            self.optimizer.step()
            self.optimizer.zero_grad()
            self.schedule.step()

    def converge(self, unused, *, interval, max_steps):
        """Train, go back to the checkpoint to stop at, and return its step, its decoding and the curve."""
        curve, kept = [], []
        for step in range(interval, max_steps + 1, interval):
            self.train(interval)
            tagged = self.tag(unused)
            f1, strict = max((self.score(tagged, strict).f1, strict) for strict in (False, True))
            curve.append(round(100 * f1, 1))
            best = max([f1, *(own[0] for own in kept)])
            if f1 == best:
                kept.append((f1, step, strict, copy.deepcopy(self.model.state_dict())))
            kept = [own for own in kept if own[0] >= best - TOLERANCE]
            if step - kept[-1][1] >= PATIENCE * interval:
                break
        _, step, strict, weights = kept[0]
        self.model.load_state_dict(weights)
        return step, strict, curve

    @torch.no_grad()
    def tag(self, documents):
        """Each document with its words' indices and BIO tags, in reading order."""
        self.model.eval()
        tagged = []
        for document in documents:
            tags = []
            for view in self._views(document):
                logits = self._forward([self._window(view, document)]).logits[0, 1:-1]
                tags += zip(
                    view.page.passage.indices[view.owned],
                    view.gather(logits, mean=False).argmax(1).tolist(),
                    strict=True,
                )
            tagged.append((document, tags))
        return tagged

    def score(self, tagged, strict):
        """With `strict`, a span that opens with an inner tag is dropped, as in the PPTSER paper."""
        results = []
        for document, tags in tagged:
            runs, previous = [], None
            for word, tag in tags:
                label, inner = divmod(tag - 1, 2)
                if inner and label == previous:
                    runs[-1][2].append(word)
                else:
                    runs.append((label, inner, [word]))
                previous = label
            spans = [
                Span(self.labels[label], "", 1, tuple(words), (0, 0, 0, 0), 1)
                for label, inner, words in runs
                if label >= 0 and not (strict and inner)
            ]
            results.append((document, Result(document.source, entities=spans)))
        return evaluate(results)

    def _views(self, document):
        room = self.backbone.vocabulary.max_tokens - 2
        return [view for page in encode(document, self.backbone) for view in page.views(room)]

    def _window(self, view, document):
        tags = torch.zeros(len(view.page.passage), dtype=torch.long)
        for entity in (each for each in document.entities if each.label in self.labels):
            place = view.page.passage.place(entity.words)
            for position in place:
                tags[position] = 1 + 2 * self.labels.index(entity.label) + (position - 1 in place)
        wanted = torch.full((len(view.ids) + 2,), -100)
        wanted[view.firsts + 1] = tags[view.words]
        specials = self.backbone.vocabulary.specials
        boxes = [
            torch.tensor([(0, 0, 0, 0)]),
            view.spread(view.page.boxes[view.words]),
            torch.tensor([self.backbone.end_box]),
        ]
        ids = torch.tensor([specials.start, *view.ids, specials.end])
        return {
            "input_ids": ids,
            "bbox": torch.cat(boxes),
            "attention_mask": torch.ones_like(ids),
            "labels": wanted,
        }

    def _forward(self, windows):
        batch = {
            key: pad_sequence([window[key] for window in windows], True, -100 if key == "labels" else 0)
            for key in windows[0]
        }
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            return self.model(**batch)
