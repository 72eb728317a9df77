from django.test import Client
from django.utils import timezone

from dashboard.models import Invitation, Membership, User
from dashboard.team.accounts import forget_expired

PASSWORD = {"password": "a long enough phrase"}


def invite(admin, email="new@example.com", role="editor"):
    page = admin.post("/p/shop/members", {"email": email, "role": role})
    return page.context["invited"]["link"]


def roles():
    return dict(Membership.objects.values_list("user__email", "role"))


def member_url(client, action):
    return f"/p/shop/members/{client.user.memberships.get().id}/{action}"


def test_a_newcomer_joins_by_a_link_that_works_once(admin, client, project, who):
    link = invite(admin, "New@Example.com")
    token = link.rpartition("/")[2]
    assert token not in admin.get("/p/shop/members").text + str(Invitation.objects.values())

    assert client.post(link, PASSWORD | {"role": "admin"}).url == "/p/shop/"

    assert (who(client), roles()["new@example.com"]) == ("new@example.com", "editor")
    assert Client().post(link, PASSWORD).status_code == 404
    assert list(project.audit.order_by("id").values_list("actor", "action"))[1:] == [
        ("admin@example.com", "invited"),
        ("new@example.com", "joined"),
    ]


def test_an_invitation_never_opens_an_existing_account(admin, ada, client, who):
    link = invite(admin, ada.email)

    assert "Sign in to join" in client.post(link, PASSWORD).text
    assert "for another account" in admin.post(link, PASSWORD).text
    assert who(client) is None
    assert ada.email not in roles()
    assert User.objects.get(id=ada.id).check_password(ada.plain_password)

    client.force_login(ada)
    client.post(link)
    assert roles()[ada.email] == "editor"


def test_a_replaced_withdrawn_or_expired_link_is_dead(admin, client):
    replaced, withdrawn = invite(admin), invite(admin)
    assert (client.get(replaced).status_code, client.get(withdrawn).status_code) == (404, 200)
    admin.post(f"/p/shop/invitations/{Invitation.objects.get().id}/withdraw")
    assert client.get(withdrawn).status_code == 404

    expired = invite(admin)
    Invitation.objects.update(expires_at=timezone.now())
    assert client.post(expired, PASSWORD).status_code == 404
    forget_expired()
    assert not Invitation.objects.exists()


def test_with_a_mail_server_the_link_is_emailed(admin, mail_server, mailoutbox):
    link = invite(admin)
    assert link.startswith("https://oddson.example.com/accounts/")
    assert [(email.to, link in email.body) for email in mailoutbox] == [(["new@example.com"], True)]


def test_inviting_a_member_says_so(admin, viewer):
    page = admin.post("/p/shop/members", {"email": viewer.user.email, "role": "admin"})
    assert page.context["form"].errors == {"email": ["This person is a member already."]}


def test_a_new_role_and_a_removal_hold_from_the_next_request(admin, viewer):
    assert viewer.get("/p/shop/keys").status_code == 403
    admin.post(member_url(viewer, "role"), {"role": "admin"})
    assert viewer.get("/p/shop/keys").status_code == 200
    way_back = invite(viewer, "alias@example.com", "admin")

    admin.post(member_url(viewer, "remove"))

    assert viewer.get("/p/shop/audit").status_code == 404
    assert Client().get(way_back).status_code == 404


def test_an_admin_cannot_lock_themselves_out_or_give_a_made_up_role(admin, viewer):
    admin.post(member_url(admin, "role"), {"role": "viewer"})
    admin.post(member_url(admin, "remove"))
    admin.post(member_url(viewer, "role"), {"role": "owner"})
    assert roles() == {"admin@example.com": "admin", "viewer@example.com": "viewer"}


def test_an_operator_promotes_and_deactivates_others_but_not_themselves(operator, viewer, who):
    def change(client, how):
        operator.post(f"/people/{client.user.id}", {"change": how})

    change(viewer, "promote")
    assert viewer.get("/people").status_code == 200
    change(operator, "demote")
    assert operator.get("/people").status_code == 200

    change(viewer, "deactivate")
    change(viewer, "reactivate")
    assert who(viewer) is None
    assert not User.objects.get(id=viewer.user.id).is_operator
