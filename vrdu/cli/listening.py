"""The options that both `serve` commands take."""

from typing import Annotated

from typer import Option

LOOPBACK = "127.0.0.1"

Port = Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")]
Host = Annotated[str, Option(help="The address to listen on.")]
ApiKey = Annotated[str | None, Option(envvar="VRDU_API_KEY", help="Answer only those who send this.")]
