from django.urls import path

from dashboard.steering.catalogue import ACTIONS
from dashboard.steering.views import steer

urlpatterns = [
    path(
        f"p/<slug:project>/e/<key>/{action.name.replace('_', '-')}",
        steer,
        {"action": action},
        name=action.name,
    )
    for action in ACTIONS
]
