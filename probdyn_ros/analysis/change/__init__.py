"""`probdyn weigh` and `probdyn compare`: what has changed about an arm."""
