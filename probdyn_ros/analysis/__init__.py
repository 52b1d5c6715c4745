"""What is done with a learned model: inspect it, export it, plan the next motion, propagate its doubt."""
