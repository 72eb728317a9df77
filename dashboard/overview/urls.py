from django.urls import path

from dashboard.overview import views

urlpatterns = [
    path("", views.home, name="home"),
    path("p/<slug:project>/", views.overview, name="overview"),
    path("p/<slug:project>/past", views.past, name="past"),
]
