"""`probdyn propagate`: from the parameters' doubt to the state's."""
