"""The `vrdu-prompt` command."""

from vrdu.cli import console
from vrdu.cli.build import build
from vrdu.cli.convert import convert
from vrdu.cli.predict import evaluate, predict
from vrdu.cli.serve import serve
from vrdu.cli.tune import tune

app = console.make_app("Tune a small task file on a few labelled documents, and run it on many.")
for command in (tune, predict, evaluate, serve, build, convert):
    app.command()(command)


def main() -> None:
    console.run(app)
