"""A backend's life cycle: its states, and where each event leads from each."""

from enum import Enum, auto


class State(Enum):
    STOPPED = "stopped"
    STARTING = "starting"
    RUNNING = "running"
    STOPPING = "stopping"
    # Stopping, and needed again already.
    RESTARTING = "restarting"
    # In the pause after a crash; retrying if a process is needed once that is over.
    CRASHED = "crashed"
    RETRYING = "retrying"
    # It crashed too often in a row, so nothing starts it for a while.
    RESTING = "resting"
    # As stopped, but its last process did not end in good order.
    FAILED = "failed"
    CLOSING = "closing"
    CLOSED = "closed"


class Event(Enum):
    NEEDED = auto()
    INITIALIZED = auto()
    STOP = auto()
    RECONFIGURED = auto()
    CLOSE = auto()
    ENDED = auto()
    CRASHED = auto()
    GAVE_UP = auto()
    WAITED = auto()


_WITH_PROCESS = {
    Event.STOP: State.STOPPING,
    Event.RECONFIGURED: State.STOPPING,
    Event.CLOSE: State.CLOSING,
    Event.CRASHED: State.CRASHED,
    Event.GAVE_UP: State.RESTING,
}
TRANSITIONS: dict[State, dict[Event, State]] = {
    State.STOPPED: {Event.NEEDED: State.STARTING, Event.CLOSE: State.CLOSED},
    State.STARTING: {Event.INITIALIZED: State.RUNNING, **_WITH_PROCESS},
    State.RUNNING: _WITH_PROCESS,
    State.STOPPING: {Event.NEEDED: State.RESTARTING, Event.ENDED: State.STOPPED, Event.CLOSE: State.CLOSING},
    State.RESTARTING: {Event.STOP: State.STOPPING, Event.ENDED: State.STARTING, Event.CLOSE: State.CLOSING},
    State.CRASHED: {Event.NEEDED: State.RETRYING, Event.WAITED: State.FAILED, Event.CLOSE: State.CLOSED},
    State.RETRYING: {Event.STOP: State.CRASHED, Event.WAITED: State.STARTING, Event.CLOSE: State.CLOSED},
    State.RESTING: {Event.WAITED: State.FAILED, Event.RECONFIGURED: State.FAILED, Event.CLOSE: State.CLOSED},
    State.FAILED: {Event.NEEDED: State.STARTING, Event.CLOSE: State.CLOSED},
    State.CLOSING: {Event.ENDED: State.CLOSED},
    State.CLOSED: {},
}

# The process has been asked to end.
ENDING = frozenset({State.STOPPING, State.RESTARTING, State.CLOSING})
# There is a process, or there will be one without further need.
ACTIVE = frozenset({State.STARTING, State.RUNNING, State.RETRYING, *ENDING})
# Requests are refused, as no process will come for them.
REFUSING = frozenset({State.RESTING, State.CLOSING, State.CLOSED})


def after(state: State, event: Event) -> State:
    """An event that the table does not list leaves the state as it is."""
    return TRANSITIONS[state].get(event, state)
