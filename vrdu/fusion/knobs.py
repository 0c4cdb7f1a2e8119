from types import SimpleNamespace

K = SimpleNamespace(
    gain=0.2,
    steps=0,
    choose=1.0,
    centre=1.0,
    line=0.5,
    inside=1.0,
    match=3.0,
    own=6.0,
    key=6.0,
    lrc=0.003,
    lrp=0.03,
    lrh=0.003,
    lre=0.007,
    lrs=0.01,
    batch=200,
    none=1.0,
)
