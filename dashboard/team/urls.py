from allauth.account.urls import urlpatterns as account_patterns
from allauth.socialaccount.views import login_cancelled
from django.urls import include, path
from django.views.generic import RedirectView

from dashboard.notifications import views as notifications
from dashboard.team import entry, keys, members, projects, sharing

# The rest of allauth's pages would sign people up or change the address that they are known by.
_ACCOUNT_PAGES = {
    "account_login", "account_logout", "account_inactive", "account_reauthenticate",
    "account_change_password", "account_set_password", "account_reset_password",
    "account_reset_password_done", "account_reset_password_from_key",
    "account_reset_password_from_key_done",
}  # fmt: skip

_accounts = [
    path("first/<token>", entry.first_admin, name="first_admin"),
    path("link/<int:user_id>/<token>", entry.sign_in_by_link, name="sign_in_by_link"),
    path("invitation/<token>", entry.invitation, name="invitation"),
    *(pattern for pattern in account_patterns if pattern.name in _ACCOUNT_PAGES),
    path("2fa/", RedirectView.as_view(pattern_name="account")),
    path("2fa/", include("allauth.mfa.urls")),
    path("cancelled/", login_cancelled, name="socialaccount_login_cancelled"),
    path("", include("allauth.socialaccount.providers.openid_connect.urls")),
]

_project = [
    path("settings", projects.project_settings, name="project_settings"),
    path("audit", projects.audit, name="audit"),
    path("erase", projects.erase, name="erase"),
    path("members", members.members, name="members"),
    path("members/<int:member_id>/role", members.change_role, name="change_role"),
    path("members/<int:member_id>/remove", members.remove_member, name="remove_member"),
    path("invitations/<int:invitation_id>/withdraw", members.withdraw, name="withdraw_invitation"),
    path("keys", keys.keys, name="keys"),
    path("keys/<int:key_id>/revoke", keys.revoke, name="revoke_key"),
    path("notifications", notifications.channels, name="notifications"),
    path("notifications/<int:channel_id>/test", notifications.send_test, name="test_channel"),
    path("notifications/<int:channel_id>/remove", notifications.remove, name="remove_channel"),
    path("deliveries/<int:delivery_id>/retry", notifications.retry, name="retry_delivery"),
    path("e/<key>/share", sharing.share, name="share"),
    path("e/<key>/unshare", sharing.unshare, name="unshare"),
]

urlpatterns = [
    path("accounts/", include(_accounts)),
    path("p/<slug:project>/", include(_project)),
    path("projects/new", projects.new_project, name="new_project"),
    path("account", members.account, name="account"),
    path("people", members.people, name="people"),
    path("people/<int:user_id>", members.change_account, name="change_account"),
    path("shared/<slug:token>", sharing.shared, name="shared"),
]
