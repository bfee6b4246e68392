"""What the design promises, in as few lines as will say it. It shares no code with the broker."""

from dataclasses import dataclass, field
from typing import NamedTuple

from recordar_broker.protocol.history import Revert
from recordar_broker.protocol.keeping import Erase
from recordar_broker.protocol.memory import Forget, Remember, Restore
from recordar_broker.protocol.messages import Send

REFUSED, NOTHING, DONE = "refused", "nothing", "done"


class Version(NamedTuple):
    seq: int
    content: str
    status: str


@dataclass
class Model:
    histories: dict[str, list[Version]] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    erased_texts: set[str] = field(default_factory=set)

    def memory(self, as_of=float("inf")):
        """Key, then content, status and version."""
        then = {
            key: [version for version in history if version.seq <= as_of]
            for key, history in self.histories.items()
        }
        return {key: (*found[-1][1:], len(found)) for key, found in then.items() if found}

    def run(self, ask, seq):
        """The outcome of a request that has not taken effect yet. None if it is not modelled."""
        history = self.histories.get(getattr(ask, "key", None), [])
        match ask:
            case Remember(key, content, if_version=expected):
                if expected not in (None, len(history)):
                    return REFUSED
                return self._write(key, Version(seq, content, "active"))
            case Forget() | Restore() | Erase() if not history:
                return REFUSED
            case Forget(key):
                return self._write(key, Version(seq, history[-1].content, "forgotten"))
            case Restore(key):
                return self._write(key, Version(seq, history[-1].content, "active"))
            case Erase(key):
                self.erased_texts.update(version.content for version in self.histories.pop(key))
                return DONE
            case Send(text):
                self.messages.append(text)
                return DONE
            case Revert():
                return DONE
        return None

    def revert(self, event, seq):
        """An event is undone if its entry still says what the event made it say."""
        for key, history in self.histories.items():
            for at, version in enumerate(history):
                if version.seq == event and version[1:] == history[-1][1:]:
                    before = history[at - 1] if at else version._replace(status="forgotten")
                    return self._write(key, before._replace(seq=seq))
        return NOTHING

    def kept_texts(self):
        return {version.content for history in self.histories.values() for version in history}

    def _write(self, key, version):
        history = self.histories.setdefault(key, [])
        if history and history[-1][1:] == version[1:]:
            return NOTHING
        history.append(version)
        return DONE


def overlap(one, other):
    """For the simulation's paths, which are literal folders and files."""
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
