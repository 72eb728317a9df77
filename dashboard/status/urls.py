from django.urls import path

from dashboard.status import views

urlpatterns = [path("status", views.status, name="status")]
