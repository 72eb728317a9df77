"""Sample experiments and simulated visitors, for `oddson demo`."""
