"""`probdyn propagate`: from the uncertainty of the parameters to that of the state."""
