from django.urls import path

from dashboard.holdout import views

urlpatterns = [path("p/<slug:project>/holdout", views.holdout, name="holdout")]
