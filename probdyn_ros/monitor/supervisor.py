"""The states that a run can be in, and every way from one to another."""

from enum import Enum, auto


class State(Enum):
    """The value is the name that diagnostics give."""

    WARMING = "warming up"  # the model's own error cannot yet be told from a lasting change
    FREE = "learning"
    EXPECTING = "changing payload"  # a change of load has been announced, and not yet weighed
    TOUCHED = "contact"
    PRESSED = "pressed"  # a contact that has proved to be a downward force, and not a load
    FAULT = "driver fault"  # the efforts have changed their sign or scale

    @property
    def contact(self) -> bool:
        """Whether something unexplained acts on the arm. With faulty efforts, that cannot be ruled out."""
        return self in (State.TOUCHED, State.PRESSED, State.FAULT)

    @property
    def teaches(self) -> bool:
        """Whether the efforts are those of the arm and a known load. If not, the arm is in doubt."""
        return self in (State.WARMING, State.FREE)


class Event(Enum):
    """What the monitor has seen."""

    UNLEARNED = auto()  # too little motion has been learned, of the arm as it now is
    LEARNED = auto()
    ANNOUNCED = auto()  # an announced change of load is pending
    WEIGHED = auto()  # a new load explains the residual
    TOUCH = auto()
    RELEASE = auto()
    PRESS = auto()  # the residual has a load's weight without its inertia
    CHANGE = auto()  # other friction, or another arm, explains it
    MISREAD = auto()  # a factor on the efforts explains it


_EXPLAINED = {Event.WEIGHED: State.FREE, Event.CHANGE: State.WARMING, Event.MISREAD: State.FAULT}

# An event that a state does not list leaves it as it is.
TRANSITIONS: dict[State, dict[Event, State]] = {
    State.WARMING: {Event.LEARNED: State.FREE, Event.ANNOUNCED: State.EXPECTING, Event.TOUCH: State.TOUCHED},
    State.FREE: {
        Event.UNLEARNED: State.WARMING,
        Event.ANNOUNCED: State.EXPECTING,
        Event.TOUCH: State.TOUCHED,
        **_EXPLAINED,
    },
    State.EXPECTING: {Event.TOUCH: State.TOUCHED, **_EXPLAINED},
    State.TOUCHED: {Event.RELEASE: State.FREE, Event.PRESS: State.PRESSED, **_EXPLAINED},
    State.PRESSED: {Event.RELEASE: State.FREE, **_EXPLAINED},
    State.FAULT: {Event.RELEASE: State.FREE},
}


class Supervisor:
    """Holds the state, and the time `since` which it has held."""

    def __init__(self) -> None:
        self.state, self.since = State.FREE, 0.0

    def handle(self, event: Event, time: float) -> None:
        """Follow the table."""
        state = TRANSITIONS[self.state].get(event, self.state)
        if state is not self.state:
            self.state, self.since = state, time
