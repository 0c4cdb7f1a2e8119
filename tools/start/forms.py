"""Generated forms, as words and boxes, whose entities are keys, values and headings."""

import string
from dataclasses import dataclass

from tools.start.phrases import OPTIONS, Phrases
from vrdu.documents import Document, Entity, Page, Word

WIDTH, HEIGHT = 770, 1000
MARKS = [("☐", "☑"), ("☐", "☒"), (None, "X"), (None, "x"), (None, "✓"), ("( )", "(X)"), ("[]", "[x]")]


@dataclass
class Type:
    """A type's height, and the widths of its characters and spaces."""

    height: float
    pitch: float
    space: float


class Form:
    def __init__(self, seed):
        self.random = random = Phrases(seed)
        self.words, self.entities = [], []
        self.left, self.right = random.uniform(40, 130), WIDTH - random.uniform(40, 120)
        self.top = random.uniform(50, 130)
        self.printed = self.type(random.uniform(10, 16))
        self.filled = random.choice(
            [self.printed, self.type(self.printed.height * random.uniform(0.95, 1.3))]
        )
        self.unevenness = random.choice([0.03, 0.05, 0.08])
        self.shift = random.choice([0, 0.15, 0.35])
        self.leading = random.uniform(1.5, 3.2)
        self.case = random.choice([str.upper, str.upper, string.capwords, string.capwords, str.capitalize])
        self.colons = random.choice([0, 0.1, 0.7, 0.95, 1])

    def document(self):
        random = self.random
        self.head()
        blocks = [self.pairs] * 5 + [
            self.table,
            self.table,
            self.ticks,
            self.ticks,
            self.stacked,
            self.remark,
            self.remark,
        ]
        blocks += [self.notice, self.notice, self.names, self.aside, self.checklist]
        bottom = random.uniform(450, 850)
        while self.top < bottom and len(self.words) < 150:
            if random.random() < 0.2:
                heading = random.choice([str.upper, str.upper, str.title])(random.section()) + random.choice(
                    ["", "", ":"]
                )
                self.top = (
                    self.put("heading", heading, random.choice([self.left - 10, None]), self.printed)[1] + 10
                )
            random.choice(blocks)()
            self.top += random.uniform(5, 40)
        self.foot()
        return Document(
            pages=(Page(WIDTH, max(HEIGHT, self.top + 60), tuple(self.words)),), entities=tuple(self.entities)
        )

    def type(self, height):
        pitch = height * self.random.uniform(0.42, 0.68)
        return Type(height, pitch, pitch * self.random.uniform(0.3, 1.2))

    def put(self, label, text, left, type, *, right=None, top=None):
        """Set `text`, wrapped at `right` and centred if `left` is None. Returns its right and bottom."""
        random, first = self.random, len(self.words)
        top = self.top if top is None else top
        if label == "value":
            top += random.gauss(0, self.shift / 2) * type.height
        x = left = max(20, (WIDTH - len(text) * type.pitch) / 2) if left is None else left
        indent = random.choice([0, 0, 0, random.uniform(-1, 1.5) * type.height])
        spacing = type.height * random.uniform(0.95, 1.45)
        for word in text.split():
            width = len(word) * type.pitch * random.uniform(0.88, 1.12) * (1.15 if word.isupper() else 1)
            if x > left and x + width > (right or self.right):
                x, top = left + indent, top + spacing
            upper, lower = (
                edge + random.gauss(0, self.unevenness) * type.height for edge in (top, top + type.height)
            )
            box = min(x, WIDTH - 9), upper, min(x + width, WIDTH), lower
            self.words.append(Word(word, tuple(map(round, box))))
            x += width + type.space * random.uniform(0.6, 1.4)
        if label:
            self.entities.append(Entity(label, tuple(range(first, len(self.words)))))
        return max(word.box[2] for word in self.words[first:]), top + type.height

    def key(self):
        colon = self.random.choice([":"] * 9 + [" :"]) * (self.random.random() < self.colons)
        return self.case(self.random.key()) + colon

    def head(self):
        random = self.random
        if random.random() < 0.3:
            stamp = f"{random.date()} {random.randint(1, 23)}:{random.randint(10, 59)} {random.phone()}"
            self.put(None, stamp, self.left, self.type(11), top=self.top - 35)
        if random.random() < 0.5:
            left = random.choice([None, self.left])
            name = random.choice([str.upper, str])(random.firm())
            self.top = (
                self.put(random.choice([None, "heading"]), name, left, self.type(random.uniform(14, 28)))[1]
                + 4
            )
            for line in [random.street(), random.town()][: random.randint(0, 2)]:
                self.top = self.put(None, line, left, self.printed)[1] + 2
            self.top += 20
        if random.random() < 0.8:
            title = random.choice([str.upper, str.upper, str.title])(random.title())
            type = self.type(self.printed.height * random.uniform(1, 1.7))
            self.top = self.put("heading", title, random.choice([None, None, self.left]), type)[1] + 30

    def foot(self):
        random = self.random
        self.top = max(self.top, random.uniform(820, 930))
        for text in random.sample(
            [
                random.code(),
                str(random.randint(10**6, 10**9)),
                f"Form {random.code()}",
                f"- {random.randint(1, 9)} -",
            ],
            random.randint(0, 3),
        ):
            self.top = self.put(None, text, random.uniform(40, 650), self.type(random.uniform(9, 20)))[1] + 5

    def columns(self, count):
        step = (self.right - self.left) / count
        return [(self.left + step * n, self.left + step * (n + 1) - 8) for n in range(count)]

    def pairs(self):
        random = self.random
        columns, aligned, blank = (
            self.columns(random.choice([1, 1, 2, 2, 3])),
            random.random() < 0.45,
            random.choice([0, 0.2, 0.6]),
        )
        numbered, indent = random.random() < 0.1, random.uniform(90, 190)
        for row in range(random.randint(1, 6)):
            bottom = self.top
            for left, right in columns:
                key = f"{row + 1}. " * numbered + self.key()
                end, under = self.put(
                    "key", key, left, self.printed, right=left + indent if aligned else right
                )
                if random.random() < 0.04:
                    end, under = self.put(None, random.hint(), left, self.printed, right=right, top=under + 1)
                start = max(end + self.printed.pitch * 0.5 * 9 ** random.random(), left + indent * aligned)
                bottom = max(bottom, under)
                text = random.value()
                if random.random() > blank and start + 12 * self.filled.pitch < right:
                    bottom = max(bottom, self.put("value", text, start, self.filled, right=right)[1])
            self.top = bottom + (self.leading - 1) * self.printed.height * random.uniform(0.8, 1.2)

    def stacked(self):
        """Keys over their values, or as captions under them."""
        random = self.random
        order, columns = random.choice([1, 1, -1]), self.columns(random.randint(2, 4))
        for _ in range(random.randint(1, 3)):
            bottoms = []
            for left, right in columns:
                top = self.top
                for label, text, type in [
                    ("key", self.key(), self.printed),
                    ("value", random.value(), self.filled),
                ][::order]:
                    if label == "key" or random.random() < 0.75:
                        top = self.put(
                            label, text, left + random.choice([0, 0, 12]), type, right=right, top=top
                        )[1]
                    top += random.uniform(2, 10)
                bottoms.append(top)
            self.top = max(bottoms) + random.uniform(5, 25)

    def table(self):
        random = self.random
        columns, has_stub = self.columns(random.randint(3, 8)), random.random() < 0.5
        if len(columns) < 6 and random.random() < 0.3:
            columns = self.columns(len(columns) + 6)[: len(columns)]
        narrow = random.choice([1, 0.3])
        names = [self.case(random.key()) for _ in columns]
        keys = [
            self.put("key", name, left, self.printed, right=left + narrow * (right - left))
            for name, (left, right) in zip(names, columns, strict=True)
        ]
        self.top = max(bottom for _, bottom in keys) + random.uniform(5, 20)
        makers = [
            random.choice([random.figure] * 5 + [random.date, random.ware, random.code, random.person])
            for _ in columns
        ]
        step, blank = random.uniform(2, 14), random.choice([0, 0.3])
        for _ in range(random.randint(1, 6)):
            bottoms = [self.top]
            for number, ((left, right), make) in enumerate(zip(columns, makers, strict=True)):
                if number == 0 and has_stub:
                    bottoms.append(self.put("key", self.key(), left, self.printed, right=right)[1])
                elif random.random() > blank:
                    bottoms.append(self.put("value", make(), left + 5, self.filled, right=right)[1])
            self.top = max(bottoms) + step

    def ticks(self):
        random = self.random
        empty, ticked = random.choice(MARKS)
        order = random.choice([1, 1, -1])
        for _ in range(random.randint(1, 3)):
            x, bottom = self.put(
                "key", random.choice([self.key(), self.key(), random.question()]), self.left, self.printed
            )
            if x > WIDTH / 2:
                x, self.top = self.left + 20, bottom + 8
            for option in random.sample(OPTIONS, random.randint(2, 4)):
                x += random.uniform(10, 50)
                mark = ("value", ticked) if random.random() < 0.35 else (None, empty)
                for label, text in [mark, ("key", self.case(option))][::order]:
                    if text and x < self.right - 40:
                        x = self.put(label, text, x, self.printed)[0] + random.uniform(4, 14)
            self.top += self.leading * self.printed.height

    def remark(self):
        random = self.random
        end, bottom = self.put(
            "key", random.choice([self.key(), self.key(), random.question()]), self.left, self.printed
        )
        beside = end < WIDTH / 2 and random.random() < 0.5
        left = end + random.uniform(8, 50) if beside else self.left + random.choice([0, 25])
        text = random.choice([str, str, str.upper])(random.prose(random.randint(1, 3)))
        self.top = self.put(
            "value", text, left, self.filled, top=self.top if beside else bottom + random.uniform(3, 18)
        )[1]

    def checklist(self):
        """Options one under another, a few of them ticked."""
        random = self.random
        (empty, ticked), left = random.choice(MARKS), self.left + random.uniform(0, 200)
        numbered, make = random.random() < 0.3, random.choice([random.key, random.ware, random.section])
        for row in range(random.randint(2, 5)):
            label, mark = ("value", ticked) if random.random() < 0.3 else (None, empty)
            if mark:
                self.put(label, mark, left, self.printed)
            option = f"{row + 1}. " * numbered + self.case(make())
            self.top = self.put("key", option, left + 2 * self.printed.height, self.printed)[
                1
            ] + random.uniform(3, 12)

    def aside(self):
        """Stamps, hints and sign-offs, which belong to no key."""
        random = self.random
        left, type = (
            random.uniform(self.left, 500),
            random.choice([self.printed, self.type(random.uniform(9, 20))]),
        )
        for _ in range(random.randint(1, 3)):
            text = random.one_of(
                random.hint, random.hint, random.firm, random.person, random.date, random.code, random.ware
            )
            self.top = self.put(None, random.choice([str, str.upper])(text), left, type)[1] + random.uniform(
                1, 8
            )

    def notice(self):
        type = self.type(self.printed.height * self.random.uniform(0.75, 1))
        self.top = self.put(None, self.random.prose(self.random.randint(1, 3)), self.left, type)[1]

    def names(self):
        """A key with an address, which is one value, or with a list of several."""
        random = self.random
        left = self.put("key", self.key(), self.left, self.printed)[0] + random.uniform(10, 60)
        is_address, first = random.random() < 0.5, len(self.words)
        lines = (
            [random.person(), random.firm(), random.street(), random.town()][random.randint(0, 1) :]
            if is_address
            else [random.person() for _ in range(4)]
        )
        for line in lines:
            self.top = self.put(None if is_address else "value", line, left, self.filled)[1] + random.uniform(
                0, 5
            )
        if is_address:
            self.entities.append(Entity("value", tuple(range(first, len(self.words)))))
