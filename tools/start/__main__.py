"""Make the packaged start for a backbone: python -m tools.start [BACKBONE]

A start is a task tuned on generated forms alone. New tasks on that backbone begin from it.
"""

import sys

import vrdu
from tools.start.forms import Form
from vrdu.fusion.starts import start_path
from vrdu.prompting.hub import COMMERCIAL_BACKBONE

N_FORMS = 700

if __name__ == "__main__":
    backbone = sys.argv[1] if sys.argv[1:] else COMMERCIAL_BACKBONE
    forms = [Form(seed).document() for seed in range(N_FORMS)]
    task = vrdu.tune(
        forms, backbone=backbone, knowledge=(), calibrate=False, start=False, steps=N_FORMS * 4 // 5
    )
    task.save(start_path(task.head.backbone))
