import os
import stat

from pytest import mark, raises

from recordar import NoProject, Unavailable
from recordar.sdk.project import Project
from tests.support import add_worktree, git, make_repository


def test_worktrees_subfolders_and_links_share_the_repositorys_store(repo):
    worktree = add_worktree(repo, "feature/auth")
    (repo.parent / "link").symlink_to(repo)
    folders = repo, repo / "src", repo / ".git", repo / ".git/refs", worktree / "src"
    stores = {Project(folder).store for folder in (*folders, repo.parent / "link")}
    assert stores == {str(repo / ".git/recordar")}
    assert Project(worktree / "src").root == str(worktree)
    assert Project(worktree).branch() == "feature/auth"
    assert set(Project(worktree).worktrees()) == {str(repo), str(worktree)}


def test_a_submodule_has_a_store_of_its_own(repo):
    library = make_repository(repo.parent / "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/library")
    project = Project(repo / "vendor/library/src")
    assert project.root == str(repo / "vendor/library")
    assert project.store == str(repo / ".git/modules/vendor/library/recordar")


def test_a_bare_repository_shares_its_store_with_its_worktrees(repo):
    bare = repo.parent / "shop.git"
    git(repo, "clone", "-q", "--bare", repo, bare)
    worktree = add_worktree(bare, "topic")
    assert Project(bare).store == Project(worktree).store == str(bare / "recordar")


def test_a_detached_head_goes_by_its_commit(repo):
    git(repo, "checkout", "-q", "--detach")
    assert Project(repo).branch() == git(repo, "rev-parse", "--short=7", "HEAD")


def test_outside_git_the_store_is_private_ignores_itself_and_serves_subfolders(scratch):
    (scratch / "notes/deep").mkdir(parents=True)
    Project(scratch / "notes").create_store()
    store = scratch / "notes/.recordar"
    assert Project(scratch / "notes/deep").store == str(store)
    assert stat.S_IMODE(store.stat().st_mode) == 0o700
    git(scratch / "notes", "init", "-q")
    assert git(scratch / "notes", "status", "--porcelain") == ""


@mark.parametrize("folder", ["/", "~"])
def test_the_root_and_the_home_folder_are_no_project(folder, monkeypatch, scratch):
    monkeypatch.chdir(os.path.expanduser(folder))
    with raises(NoProject, match="--project"):
        Project()
    assert not os.path.exists(".recordar")
    assert Project(store=scratch / "named").store == str(scratch / "named")


def test_an_option_outranks_the_variable_which_outranks_the_repository(repo, monkeypatch):
    monkeypatch.setenv("RECORDAR_STORE", str(repo.parent / "by-variable"))
    assert Project(repo).store == str(repo.parent / "by-variable")
    assert Project(repo, repo.parent / "by-option").store == str(repo.parent / "by-option")


def test_a_worktree_whose_repository_has_moved_says_how_to_mend_it(repo):
    worktree = add_worktree(repo, "topic")
    repo.rename(repo.parent / "moved")
    with raises(NoProject, match="git worktree repair"):
        Project(worktree)


@mark.parametrize("store", ["README.md", "README.md/store"])
def test_a_file_in_the_stores_way_is_named(repo, store):
    with raises(Unavailable, match=r"README\.md"):
        Project(repo, repo / store).create_store()
