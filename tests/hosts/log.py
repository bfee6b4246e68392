from recordar import connect
from recordar_broker.protocol.presence import SessionEnded, SessionStarted


def lives(repo):
    """Each session that there has been: its agent, and why it ended, if it has."""
    with connect(repo, join=False) as client:
        facts = [event.fact for event in client.events()]
    ends = {fact.session: fact.reason for fact in facts if isinstance(fact, SessionEnded)}
    started = [fact.session for fact in facts if isinstance(fact, SessionStarted)]
    return [(session.agent, ends.get(session.id)) for session in started]
