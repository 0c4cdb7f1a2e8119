from pathlib import Path

from msgspec.structs import replace

import vrdu
from tools.start.forms import Form
from vrdu.fusion import starts
from vrdu.fusion.heads.parts import N_CUES
from vrdu.fusion.taskfile import read_task
from vrdu.prompting.links import LINK_CUES


def test_the_packaged_starts_fit_todays_cues():
    paths = list(Path(starts.__file__).parent.glob("*.safetensors"))
    assert paths
    for path in paths:
        about, tensors = read_task(path)
        assert path.stem == about.fingerprint
        assert (len(tensors["encoder.cues"]), len(tensors["links.cue_weights"])) == (N_CUES, LINK_CUES.n_rows)


def test_a_start_carries_over_to_labels_of_other_names(tiny, tmp_path, monkeypatch):
    def renamed(seed):
        form = Form(seed).document()
        return replace(form, entities=tuple(replace(each, label=each.label[::-1]) for each in form.entities))

    vrdu.tune([Form(seed).document() for seed in range(12)], backbone=tiny, steps=40).save(tmp_path / "start")
    monkeypatch.setattr(starts, "start_path", lambda backbone: tmp_path / "start")
    with_start, without = (
        vrdu.tune(renamed(20), backbone=tiny, steps=1, start=start).evaluate(map(renamed, range(21, 25))).f1
        for start in (True, False)
    )
    assert with_start > 2 * without + 0.05
