from django.urls import path

from dashboard.results import history, views

urlpatterns = [
    path("p/<slug:project>/e/<key>/", views.results, name="results"),
    path("p/<slug:project>/e/<key>/history", history.history, name="history"),
    path("p/<slug:project>/e/<key>/decision", history.decision, name="decision"),
]
