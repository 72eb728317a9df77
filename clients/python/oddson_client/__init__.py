"""Get variants from an Oddson server and send it events."""

from oddson_client.allocation import Allocation
from oddson_client.client import AsyncClient, Client

__all__ = ["Allocation", "AsyncClient", "Client"]
