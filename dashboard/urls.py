from django.urls import include, path

urlpatterns = [
    path("", include("dashboard.status.urls")),
]
