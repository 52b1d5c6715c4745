"""Learn a robot arm's dynamics online, with honest torque intervals."""
