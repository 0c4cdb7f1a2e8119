"""The SQLite file of spacy-entity-linker: about five million items from the Wikidata of 2019."""

import shutil
import sqlite3
import tarfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from vrdu.errors import VrduError
from vrdu.kb_service.records import Entry
from vrdu.kb_service.sources.wikidata import popularity

NAME = "spacy-entity-linker"
"""Given as a source, this stands for the published file."""

_MOST_VIEWS = 1_000_000
_QUERY = """
SELECT joined.item_id, en_label, en_description, views, names, types, parents
FROM joined
LEFT JOIN (
    SELECT item_id, json_group_array(en_alias) AS names FROM aliases WHERE en_alias NOT NULL GROUP BY item_id
) AS named ON named.item_id = joined.item_id
LEFT JOIN (
    SELECT source_item_id,
        json_group_array('Q' || target_item_id) FILTER (WHERE edge_property_id = 31) AS types,
        json_group_array('Q' || target_item_id) FILTER (WHERE edge_property_id = 279) AS parents
    FROM statements WHERE edge_property_id IN (31, 279) GROUP BY source_item_id
) ON source_item_id = joined.item_id
WHERE en_label != ''
"""


def download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download("MartinoMensio/spaCy-entity-linker", "knowledge_base.tar.gz"))
    except OSError as error:
        raise VrduError(
            f"{NAME}: its database could not be downloaded from Hugging Face; "
            "check the connection, or give the path of a copy of wikidb_filtered.db"
        ) from error


def read_archive(path: Path, scratch: Path) -> Iterator[Entry]:
    """The entries of the database in the tar file at `path`, which is unpacked under `scratch`."""
    with TemporaryDirectory(dir=scratch) as folder, tarfile.open(path, "r|*") as archive:
        # macOS adds a hidden twin of each file to the archives that it makes.
        members = (each for each in archive if each.isfile() and Path(each.name).match("[!.]*.db"))
        if (member := next(members, None)) is None or (packed := archive.extractfile(member)) is None:
            raise VrduError("is an archive with no .db file in it; unpack it and name the file wanted")
        with (database := Path(folder, "entities.db")).open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        yield from read_database(database)


def read_database(path: Path) -> Iterator[Entry]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            for number, label, description, views, *lists in database.execute(_QUERY):
                names, types, parents = (tuple(map(str, msgspec.json.decode(text or "[]"))) for text in lists)
                label, *aliases = dict.fromkeys((str(label), *names))
                share = popularity(int(views or 0), _MOST_VIEWS)
                yield Entry(
                    f"Q{number}", label, str(description or ""), tuple(aliases), types, parents, share
                )
    except sqlite3.Error as error:
        raise VrduError(
            f"is damaged, or is not the database of {NAME} ({error}); get a fresh copy"
        ) from error
