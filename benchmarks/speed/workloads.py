"""The backbones, tasks and pages of the speed benchmarks. Tasks are tuned once, and kept in the cache."""

import shutil
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

import vrdu
from benchmarks.accuracy.corpora import Corpora
from examples.make_invoices import make_invoice, write_set
from vrdu import samples
from vrdu.cache import cache_home
from vrdu.documents import Word, to_json
from vrdu.prompting.hub import COMMERCIAL_BACKBONE

MAKE_STAND_IN = """
import sys, torch, transformers
torch.manual_seed(0)
roberta = transformers.AutoModel.from_pretrained("FacebookAI/roberta-base", add_pooling_layer=False)
config = transformers.LayoutLMv3Config(max_position_embeddings=514, type_vocab_size=1)
model = transformers.LayoutLMv3Model(config)
assert not model.load_state_dict(roberta.state_dict(), strict=False).unexpected_keys
model.save_pretrained(sys.argv[1])
transformers.LayoutLMv3Tokenizer.from_pretrained("FacebookAI/roberta-base").save_pretrained(sys.argv[1])
"""


def backbone(family):
    """`v3` is the LayoutLMv3 architecture with roberta-base's text weights; the rest are untrained."""
    if family == "v1":
        return COMMERCIAL_BACKBONE
    folder = cache_home() / "roberta-stand-in"
    if not folder.exists():
        subprocess.run([sys.executable, "-c", MAKE_STAND_IN, folder], check=True)
    return str(folder)


class Workloads(Corpora):
    def task(self, name, family="v1"):
        path = cache_home() / "benchmark-tasks" / f"{name}-{family}.safetensors"
        if not path.exists():
            documents = {
                "funsd": lambda: self.funsd_split(5, 0),
                "cord-r": lambda: self.cord_split(5, 0),
                "sroie": lambda: self.sroie(range(5)),
                "invoices": lambda: samples.FOLDER / "native",
            }[name]()
            vrdu.tune(documents, backbone=backbone(family), calibrate=False).save(path)
        return path

    def test_files(self, name):
        if name == "funsd":
            return sorted((self.folder / "funsd" / "testing_data" / "annotations").glob("*.json"))
        return sorted((self.folder / "cord-r" / "jsons").glob("test_*.json"))

    def with_pictures(self, name, folder):
        """Test files that each name a picture. CORD-r comes with one, which stands in for all."""
        if name == "funsd":
            return self.test_files(name)
        picture = str(next((self.folder / "cord-r" / "images").iterdir()).absolute())
        return write(
            folder,
            (replace(each, pages=(replace(each.pages[0], image=picture),)) for each in self.cord("test")),
        )

    def write_pages(self, kind, count, folder):
        """Native files of CORD-r (`short`) or FUNSD (`dense`), generated `PDF`s, or FUNSD's `scan`s."""
        if kind == "PDF":
            invoices = (make_invoice(number) for number in range(100, 100 + 3 * count))
            single = islice((each for each in invoices if len(each.truth.pages) == 1), count)
            return write_set(list(single), folder, folder.with_suffix(".truth"), sheets=False)
        if kind == "scan":
            folder.mkdir()
            return [shutil.copy(each.pages[0].image, folder) for each in self.funsd("training")[:count]]
        if kind == "short":
            documents = self.cord("train") + self.cord("val") + self.cord("test")
        else:
            documents = self.funsd("training") + self.funsd("testing")
        numbered = enumerate(islice(cycle(documents), count))
        return write(folder, (_moved(each, number // len(documents)) for number, each in numbered))


def write(folder: Path, documents):
    folder.mkdir(parents=True)
    for number, document in enumerate(documents):
        (folder / f"{number:05}.json").write_bytes(to_json(replace(document, source="")))
    return sorted(folder.iterdir())


def _moved(document, lap):
    """A page that comes round again gains a word, so that no cache knows it."""
    [page] = document.pages
    stamp = (Word(f"copy{lap}", (0, 0, page.width / 20, page.height / 100)),) * (lap > 0)
    return replace(document, pages=(replace(page, words=page.words + stamp),), segments=None)
