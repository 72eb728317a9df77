from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from pydantic import BaseModel, Field


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**9)


class Page[T](BaseModel):
    items: list[T]
    count: int = Field(description="How many there are in all.")


def page[T](rows: QuerySet[Any], paging: Paging, show: Callable[[Any], T]) -> dict[str, Any]:
    chosen = rows[paging.offset : paging.offset + paging.limit]
    return {"items": [show(row) for row in chosen], "count": rows.count()}
