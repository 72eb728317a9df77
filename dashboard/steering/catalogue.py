"""Every steering action, in the order of the menu."""

from dashboard.steering import ending, running, variants
from dashboard.steering.action import Action

PROMINENT: tuple[type[Action], ...] = (running.Start, running.Pause, running.Resume)
ACTIONS: tuple[type[Action], ...] = (
    *PROMINENT,
    ending.Ship,
    running.AutoShip,
    running.Ramp,
    running.Schedule,
    variants.AddVariant,
    variants.Retire,
    ending.Conclude,
    ending.Archive,
    ending.Restore,
    ending.Stop,
    ending.Delete,
)
