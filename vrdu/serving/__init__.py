"""What every vrdu server shares: who may ask, health, metrics, the schema, starting and stopping."""

from vrdu.serving.app import describe_body, json_response, json_route, make_server
from vrdu.serving.gate import Access
from vrdu.serving.running import listening, serve

__all__ = ["Access", "describe_body", "json_response", "json_route", "listening", "make_server", "serve"]
