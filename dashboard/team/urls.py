from django.urls import include, path

from dashboard.team import entry

urlpatterns = [
    path("accounts/first/<token>", entry.first_admin, name="first_admin"),
    path("accounts/link/<int:user_id>/<token>", entry.sign_in_by_link, name="sign_in_by_link"),
    path("accounts/", include("allauth.urls")),
]
