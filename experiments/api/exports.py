"""Files, segments and the warehouse feed."""

from typing import Any, Literal

from django.http import HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from ninja import Router
from pydantic import BaseModel

from experiments.api.auth import READ, KeyRequest, experiment_of, project_of
from experiments.exports import feed
from experiments.exports.download import download, download_notebook, download_table
from experiments.exports.formats import FORMATS
from experiments.segments import Breakdown, breakdowns

router = Router(tags=["Exports"], auth=READ)

CURSOR_HEADER = "Oddson-Cursor"

TableName = Literal["summary", "daily", "units", "metrics", "segments", "periods", "events"]
FeedName = Literal["assignments", "events", "links", "experiments", "erasures"]


class Segments(BaseModel):
    attributes: list[Breakdown]


def _a_file(*content_types: str, **more: Any) -> dict[str, Any]:
    content: dict[str, Any] = {kind.partition(";")[0]: {} for kind in content_types}
    return {"responses": {200: {"description": "The file.", "content": content, **more}}}


_TYPES = [form.content_type for form in FORMATS.values()]


@router.get("/experiments/{key}/segments", response=Segments, tags=["Results"])
def get_segments(request: KeyRequest, key: str) -> Segments:
    """The goal by each attribute in the experiment's `segments`."""
    return Segments(attributes=breakdowns(experiment_of(request, key)))


@router.get(
    "/experiments/{key}/export/notebook.ipynb", openapi_extra=_a_file("application/x-ipynb+json")
)
def export_notebook(request: KeyRequest, key: str) -> HttpResponse:
    """A Jupyter notebook that recomputes the results from `units.parquet`."""
    return download_notebook(experiment_of(request, key))


@router.get("/experiments/{key}/export/{table}.{extension}", openapi_extra=_a_file(*_TYPES))
def export_table(
    request: KeyRequest, key: str, table: TableName, extension: Literal["csv", "parquet", "xlsx"]
) -> HttpResponseBase:
    """One consistent snapshot, streamed."""
    return download_table(request, experiment_of(request, key), table, extension)


@router.get(
    "/feed/{table}.{extension}",
    openapi_extra=_a_file(*_TYPES, headers={CURSOR_HEADER: {"schema": {"type": "integer"}}}),
)
def get_feed(
    request: KeyRequest, table: FeedName, extension: Literal["csv", "parquet"], after: int = 0
) -> StreamingHttpResponse:
    """The project's rows since `after`. Once they are loaded, go on from `Oddson-Cursor`."""
    page = feed.next_page(project_of(request), table, after)
    response = download(request, page.select, FORMATS[extension], page.filename(extension))
    response[CURSOR_HEADER] = page.cursor
    return response
