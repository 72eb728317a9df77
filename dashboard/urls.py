from django.urls import include, path

urlpatterns = [
    path("", include("dashboard.overview.urls")),
    path("", include("dashboard.results.urls")),
    path("", include("dashboard.steering.urls")),
    path("", include("dashboard.holdout.urls")),
    path("", include("dashboard.composer.urls")),
    path("", include("dashboard.status.urls")),
    path("", include("dashboard.team.urls")),
    path("", include("dashboard.data.urls")),
]
