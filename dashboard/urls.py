from django.urls import include, path

urlpatterns = [
    path("", include("dashboard.status.urls")),
    path("", include("dashboard.team.urls")),
    path("", include("dashboard.data.urls")),
]
