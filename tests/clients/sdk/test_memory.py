import pytest

from recordar import NotFound, VersionMismatch, connect
from recordar_broker.protocol.moving import Note
from tests.support import add_worktree


@pytest.fixture(scope="module")
def session(shop):
    with connect(shop) as session:
        yield session


def test_an_entry_is_stale_once_its_file_changes_or_goes_until_it_is_saved_again(session, shop):
    (shop / "pool.py").write_bytes(b"size = 5\n")
    session.remember("pool", "The pool has five", file=shop / "pool.py:1")
    (shop / "pool.py").write_bytes(b"size = 5\r\n")
    assert not session.show("pool").stale
    (shop / "pool.py").write_bytes(b"size = 20\n")
    assert session.show("pool").stale
    session.remember("pool", None, pin=True)
    assert session.show("pool").stale
    assert session.remember("pool", "The pool has twenty").entry.file == "pool.py:1"
    assert not session.show("pool").stale
    (shop / "pool.py").unlink()
    assert [entry.stale for entry in session.entries() if entry.key == "pool"] == [True]


def test_each_worktree_judges_staleness_by_its_own_files(session, shop):
    session.remember("ids", "Ids are numbers", file="src/types.ts")
    worktree = add_worktree(shop, "string-ids")
    (worktree / "src/types.ts").write_text("type Id = string\n")
    with connect(worktree, join=False) as other:
        assert other.show("ids").stale and not session.show("ids").stale


def test_the_projects_dependencies_become_tags(session, shop):
    (shop / "package.json").write_text('{"dependencies": {"zustand": "5"}}')
    assert "zustand" in session.remember("cart", "The cart lives in Zustand").entry.tags


def test_a_conditional_save_fails_on_another_version_and_changes_nothing(session):
    session.remember("owner", "First", if_version=0)
    with pytest.raises(VersionMismatch):
        session.remember("owner", "Second", if_version="0")
    assert session.show("owner").content == "First"


def test_fields_alone_cannot_make_an_entry(session):
    with pytest.raises(NotFound):
        session.remember("nobody", None, pin=True)


def test_a_listing_has_every_entry_however_many_pages_it_takes(session):
    keys = [f"bulk-{number:04}" for number in range(1100)]
    session.import_notes([Note(key, "One of many", tags=("bulk",)) for key in keys])
    assert [entry.key for entry in session.entries(tags="bulk")] == keys
