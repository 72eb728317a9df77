from django.urls import path

from dashboard.data import exports, imports, report, segments

_EXPERIMENT = "p/<project>/e/<key>"

urlpatterns = [
    path(f"{_EXPERIMENT}/segments", segments.segments, name="segments"),
    path(f"{_EXPERIMENT}/export", exports.export, name="export"),
    path(f"{_EXPERIMENT}/export/notebook.ipynb", exports.notebook, name="export_notebook"),
    path(f"{_EXPERIMENT}/export/<slug:table>.<slug:extension>", exports.file, name="export_file"),
    path(f"{_EXPERIMENT}/report", report.report, name="report"),
    path("p/<project>/import", imports.import_file, name="import"),
]
