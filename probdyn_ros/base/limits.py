"""The largest input that is accepted. Anything past a limit is refused with the limit named."""

MAX_JOINTS = 32
MAX_URDF_BYTES = 20_000_000
MAX_RATE_HZ = 20_000
