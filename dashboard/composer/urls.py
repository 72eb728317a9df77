from django.urls import include, path

from dashboard.composer import connect, planner, previews, views

_project = [
    path("new", views.create, name="create"),
    path("new/plan", planner.plan, name="plan"),
    path("new/prior", previews.prior, name="preview_prior"),
    path("new/audience", previews.audience, name="preview_audience"),
    path("e/<key>/edit", views.edit, name="edit"),
    path("e/<key>/duplicate", views.duplicate, name="duplicate"),
    path("e/<key>/connect", connect.connect, name="connect"),
    path("e/<key>/connect/activity", connect.activity, name="connect_activity"),
]

urlpatterns = [path("p/<slug:project>/", include(_project))]
