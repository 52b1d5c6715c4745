"""When a model was made and last changed, and from what."""

from datetime import datetime, timezone
from typing import NamedTuple

MOST_SOURCES = 20


class Provenance(NamedTuple):
    """`made` and `changed` are None where they are not known. `sources` are the first and the latest.

    `urdf_path` is the file that the description came from, if any, near which its meshes may still be.
    """

    made: datetime | None = None
    changed: datetime | None = None
    sources: tuple[str, ...] = ()
    urdf_path: str = ""

    @classmethod
    def new(cls) -> "Provenance":
        """Return that of a model made now."""
        return cls(now := datetime.now(timezone.utc), now)

    def taught(self, *sources: str) -> "Provenance":
        """Return it as it is once the model has learned more, from the `sources` if any are named."""
        known = [name for name in dict.fromkeys([*self.sources, *sources]) if name]
        del known[1 : max(len(known) - MOST_SOURCES + 1, 1)]
        return self._replace(changed=datetime.now(timezone.utc), sources=tuple(known))

    def plain(self) -> dict[str, object]:
        """Return it as JSON holds it, with ISO 8601 dates."""
        dates = {
            key: date and date.isoformat() for key, date in (("made", self.made), ("changed", self.changed))
        }
        return {**dates, "sources": list(self.sources), "urdf_path": self.urdf_path}

    @classmethod
    def from_plain(cls, plain: dict) -> "Provenance":
        """The reverse of `plain`. Missing keys are unknown."""
        made, changed = (
            datetime.fromisoformat(plain[key]).astimezone(timezone.utc) if plain.get(key) else None
            for key in ("made", "changed")
        )
        return cls(made, changed, tuple(map(str, plain.get("sources", ()))), str(plain.get("urdf_path", "")))
