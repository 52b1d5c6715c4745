"""What is done with a learned model: inspect, compare or export it, plan a motion, or propagate it."""
