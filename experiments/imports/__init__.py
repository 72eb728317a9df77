"""Keep what a file holds: as a finished experiment, or as events."""
