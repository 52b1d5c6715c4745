"""From a URDF to a regressor and its prior."""
