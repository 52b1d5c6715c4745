"""Simulated arms, whose true dynamics are known: a built-in one, and Gazebo."""
