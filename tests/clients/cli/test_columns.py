import io

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from recordar.cli.columns import print_columns


def laid_out(width, *rows):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    print_columns(console, [[Text(cell) for cell in row] for row in rows])
    return console.file.getvalue().splitlines()


def test_columns_line_up_by_what_characters_take_on_screen():
    assert laid_out(40, ("缓存", "", "one"), ("key", "bug", "two"), ("k", "", "")) == [
        "缓存       one",
        "key   bug  two",
        "k",
    ]


def test_a_long_cell_wraps_within_its_column_and_loses_nothing():
    lines = laid_out(50, ("k" * 60, "bug", "many words " * 9))
    assert max(map(cell_len, lines)) <= 50
    assert "".join(lines).count("k") == 60 and "".join(lines).count("words") == 9
    assert not any(line.startswith(("many", "words")) for line in lines)
