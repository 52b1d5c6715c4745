"""From a model and a reference to a safe torque command."""
