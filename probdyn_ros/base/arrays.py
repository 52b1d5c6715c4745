"""Array types for annotations."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
