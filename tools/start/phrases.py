"""Random keys, values, headings and prose, from the starter glossary and a few model-written word lists."""

import random

from vrdu.kb_service.sources.glossary import read_starter

ENTRIES = list(read_starter())
TERMS = [name.rstrip(":") for entry in ENTRIES for name in (entry.label, *entry.aliases)]
GLOSSES = [entry.description for entry in ENTRIES]

QUALITIES = """
    account actual annual approved average basic budget business client contract current daily estimated
    final first general home initial item job last legal local main market material maximum monthly net
    new office original other overall package plant previous primary product program project proposed
    recommended regional requested research sales sample service site special standard start study
    supplier target technical test total unit weekly work
""".split()
THINGS = """
    action address age amount analysis area author batch budget capacity category change class code
    color comments condition contact content cost count date department depth description design details
    diameter distribution division duration equipment format frequency grade group height history length
    level location manager method model name notes number objective origin owner period position
    pressure priority procedure purpose quantity range rate reason reference region remarks requirements
    results schedule size source speed status subject summary supervisor temperature time title type
    value version volume weight width yield
""".split()
DEEDS = """
    approved authorized checked completed filed issued prepared received requested reviewed sent signed
    submitted
""".split()
OPTIONS = """
    yes no none other new renewal pending approved rejected daily weekly monthly high medium low male
    female excellent good fair poor urgent routine cash check internal external original copy draft
    final n/a
""".split()
PAPERS = """
    form report request sheet summary application order record notice statement questionnaire
    authorization
""".split()
NAMES = """
    Adams Allen Baker Bell Brooks Campbell Carter Chen Clark Collins Cook Cooper Davis Diaz Edwards
    Evans Fisher Foster Garcia Gordon Graham Gray Hall Harris Hayes Hill Howard Hughes Jensen Johnson
    Kelly Kim Klein Lee Lewis Lopez Marshall Meyer Miller Moore Morgan Murphy Nelson Novak Parker Patel
    Perry Peterson Reed Roberts Ross Russo Schmidt Shaw Singh Smith Stewart Sullivan Turner Wagner
    Walker Ward Watson Weber Wilson Wright Young
""".split()
FORENAMES = """
    Alan Anna Barbara Bill Carol Charles David Diane Ellen Frank George Helen Jack James Jane John Karen
    Laura Linda Maria Mark Mary Michael Nancy Paul Peter Richard Robert Sarah Steve Susan Thomas Tom
""".split()
PLACES = """
    Albany Atlanta Austin Berlin Boston Chicago Dallas Denver Detroit Geneva Houston London Madison
    Miami Omaha Oxford Paris Phoenix Portland Seattle Sydney Tampa Toronto
""".split()
TRADES = """
    Associates Chemicals Company Corporation Foods Group Inc. Industries Laboratories Ltd Motors
    Services University
""".split()
WARES = """
    aluminum amber apple blue bright brown canvas cedar classic clear copper cotton dark deluxe dry
    eagle extra fine flat fresh glass gold green heavy hybrid ivory kraft lemon light liquid maple mild
    mint nylon oak ocean orange paper pilot plain plastic powder premium red regular river royal rubber
    silver slim soft solid star steel summit ultra water white wool yellow
""".split()
MONTHS = """
    January February March April May June July August September October November December
""".split()
UNITS = """
    mm cm kg g mg ml lbs hours days weeks months units % inches pcs
""".split()
OPENERS = [
    "Please note that",
    "We have enclosed",
    "This is",
    "It should include",
    "They will review",
    "I would like",
    "Do not send",
    "There was no change in",
    "If you have questions about",
    "All staff must keep",
    "The results show",
    "See attached",
]
ASKING = [
    "What is the",
    "Is there a",
    "Do you have a",
    "Who provides the",
    "Please state the",
    "List any",
    "If yes, give",
]
HINTS = [
    "check one",
    "please print",
    "if applicable",
    "see reverse",
    "continued",
    "confidential",
    "attach additional sheets",
    "for information only",
    "circle all that apply",
    "thank you",
    "received",
    "sincerely",
    "revised",
    "do not write below this line",
]


class Phrases(random.Random):
    def one_of(self, *makers):
        return self.choice(makers)()

    def some(self, words, least, most):
        return " ".join(self.sample(words, self.randint(least, most)))

    def key(self):
        pick = self.choice
        return self.one_of(
            *[lambda: pick(TERMS)] * 6,
            *[lambda: pick(THINGS)] * 4,
            *[lambda: f"{pick(QUALITIES)} {pick(THINGS)}"] * 4,
            lambda: f"{pick(THINGS)} of {pick(QUALITIES)} {pick(THINGS)}",
            lambda: f"{pick(THINGS)}{pick([' and ', ' / ', '/ ', ' & ', ' per ', ' '])}{pick(THINGS)}",
            lambda: f"{pick(['no. of', '# of', '% of', 'avg.', 'est.', 'max.'])} {pick(THINGS)}",
            lambda: f"{pick(WARES)} {pick(THINGS)}",
            lambda: self.choice([self.rare_word(), f"{self.rare_word()} {pick(THINGS)}"]),
            lambda: f"{pick(THINGS)} ({pick([*UNITS, 'if any', 'optional', 'specify'])})",
            lambda: f"{pick(QUALITIES)} {pick(['no.', '#', 'name'])}",
            lambda: pick([f"{pick(DEEDS)} by", f"date {pick(DEEDS)}", "to", "from", "date", "cc", "re"]),
        )

    def rare_word(self):
        """Every trade has words that nobody else knows, among its keys and its values."""
        one, other = self.sample(THINGS + WARES + NAMES, 2)
        return (one[: self.randint(2, 4)] + other[-self.randint(2, 5) :]).lower()

    def hint(self):
        return self.choice([f"({self.choice(HINTS)})", self.choice(HINTS).capitalize(), f"({self.key()})"])

    def question(self):
        return f"{self.choice(ASKING)} {self.choice(GLOSSES)}{self.choice('?:.')}"

    def person(self):
        first, last = self.choice(FORENAMES), self.choice(NAMES)
        initial = self.choice(FORENAMES)[0]
        title = self.choice(["Mr.", "Ms.", "Dr."])
        return self.choice(
            [
                f"{first} {last}",
                f"{first[0]}. {initial}. {last}",
                f"{first} {initial}. {last}",
                f"{title} {first[0]}. {last}",
            ]
        )

    def firm(self):
        return (
            f"{self.choice([self.some(NAMES, 1, 2), self.some(WARES, 1, 2).title()])} {self.choice(TRADES)}"
        )

    def street(self):
        return f"{self.randint(1, 4000)} {self.choice(NAMES)} {self.choice(['Street', 'Avenue', 'Road'])}"

    def town(self):
        return f"{self.choice(PLACES)}, {self.choice(NAMES)[:2].upper()} {self.randint(10000, 99999)}"

    def date(self):
        day, month, year = self.randint(1, 28), self.randint(1, 12), self.randint(1960, 2030)
        mark = self.choice(["/", "-", ".", "/ ", " /"])
        name = MONTHS[month - 1]
        return self.choice(
            [f"{month}{mark}{day}{mark}{year % 100:02}", f"{name} {day}, {year}", f"{day} {name[:3]} {year}"]
        )

    def figure(self):
        number = 10 ** self.uniform(0, 5)
        return self.choice(
            [
                f"{number:.0f}",
                f"{number % 100:.0f}",
                f"{number % 100:.1f}",
                f"{number % 10:.2f}",
                f"{number:,.0f}",
                f"${number:,.2f}",
                f"{number % 100:.0f}%",
            ]
        )

    def code(self):
        letters, number = self.choice(["", self.choice(NAMES)[:2].upper()]), self.randint(1, 9999)
        return f"{letters}{number}{self.choice(['-', '- ', ''])}{self.randint(1, 999)}"

    def phone(self):
        return self.choice(["({}) 555-01{}", "{}-555-01{}", "{} 555- 01{}"]).format(
            self.randint(200, 999), self.randint(10, 99)
        )

    def ware(self):
        text = self.choice(
            [
                self.some(WARES, 1, 3),
                f"{self.some(WARES, 1, 2)} {self.choice([*THINGS, str(self.randint(1, 200))])}",
            ]
        )
        return self.choice([str.title, str.upper, str.capitalize])(text)

    def value(self):
        return self.one_of(
            *[self.person, self.date, self.figure, self.ware] * 2,
            lambda: self.rare_word().title(),
            self.firm,
            self.code,
            self.phone,
            self.town,
            lambda: f"{self.figure()} {self.choice(UNITS)}",
            lambda: self.choice([*PLACES, *(option.title() for option in OPTIONS)]),
            lambda: self.choice(GLOSSES).capitalize(),
        )

    def prose(self, n_sentences):
        def tail():
            return self.choice(
                [
                    "",
                    "",
                    f" from {self.person()}",
                    f" by {self.date()}",
                    f" at {self.firm()}",
                    f" ({self.value()})",
                    f", {self.figure()} in all",
                ]
            )

        return " ".join(
            f"{self.choice(OPENERS)} the {self.choice(GLOSSES)}{tail()}." for _ in range(n_sentences)
        )

    def title(self):
        return f"{self.choice(QUALITIES)} {self.some(THINGS, 0, 2)} {self.choice(PAPERS)}"

    def section(self):
        return self.choice(
            [
                f"{self.choice(QUALITIES)} {self.choice(['information', 'data', *THINGS])}",
                f"for {self.choice(QUALITIES)} use only",
            ]
        )
