from types import SimpleNamespace

from vrdu.cli import console


def test_a_long_job_logs_its_time_left_now_and_then(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 1000 + done / 10)
    monkeypatch.setattr(console, "time", clock)
    with console.progress() as on_progress:
        for done in range(700):
            on_progress("predicting", done, 36_600)
        on_progress("writing", 1, 2)
    assert capsys.readouterr().err.splitlines() == [
        "predicting: 300 of 36,600, about 1:00:30 left",
        "predicting: 600 of 36,600, about 1:00:00 left",
    ]
