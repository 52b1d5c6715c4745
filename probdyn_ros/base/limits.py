"""The largest input that is accepted. Anything past a limit is refused with the limit named."""

MAX_JOINTS = 32
MAX_BODIES = 64  # joints and the mimic joints that follow them
MAX_LINKS = 2000
MAX_URDF_BYTES = 20_000_000
MAX_URDF_NODES = 300_000  # elements, attributes and comments
MAX_DEPTH = 100  # levels of nesting, in XML or YAML
MAX_XACRO_SECONDS = 10  # of CPU time
MAX_XACRO_MEMORY = 1_000_000_000  # bytes
MAX_YAML_BYTES = 200_000
MAX_YAML_VALUES = 100_000  # with every alias written out
MAX_LINE = 1_000_000  # letters in a row of a table
MAX_NULS = 100_000_000  # in one block, as a power cut leaves them
MAX_SERIES = 2000  # in a table with a row for each joint or value
MAX_DRAWS = 1000
MAX_RATE_HZ = 20_000
MAX_SIMULATED_ROWS = 2_000_000
