from dashboard.models.notifications import Channel, Delivery
from dashboard.models.people import Invitation, Membership, Role, SharedLink, User

__all__ = ["Channel", "Delivery", "Invitation", "Membership", "Role", "SharedLink", "User"]
