import os

import pytest

from recordar.sdk.dependencies import Dependencies


@pytest.mark.parametrize(
    ("manifest", "text"),
    [
        ("package.json", '\ufeff{"devDependencies": {"@tokio/client": "1"}}'),
        ("pyproject.toml", '[project]\ndependencies = ["Tokio[fast]>=1"]'),
        ("pyproject.toml", '[dependency-groups]\ndev = ["tokio", {include-group = "x"}]'),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "3"\ntokio = "1"'),
        ("Cargo.toml", '[dependencies]\ntokio = {version = "1"}'),
        ("requirements.txt", "# python\r\n-r other.txt\r\ntokio==1\r\n"),
        ("go.mod", "require (\n\texample.com/org/tokio/v2 v2.1.0\n)"),
    ],
)
def test_a_dependency_is_found_as_a_whole_word(tmp_path, manifest, text):
    (tmp_path / manifest).write_text(text, encoding="utf-8")
    dependencies = Dependencies(str(tmp_path))

    assert dependencies.mentioned_in("use-tokio", "In Python") == ("tokio",)
    assert dependencies.mentioned_in("tokios") == ()


def test_a_broken_manifest_has_no_names_until_it_is_mended(tmp_path):
    manifest, dependencies = tmp_path / "package.json", Dependencies(str(tmp_path))
    manifest.write_text('{"dependencies": ')
    os.utime(manifest, (1, 1))
    assert dependencies.mentioned_in("Zod") == ()

    manifest.write_text('{"dependencies": {"zod": "4"}}')
    assert dependencies.mentioned_in("Zod") == ("zod",)
