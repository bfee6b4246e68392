import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_each_fuzz_target_holds_for_its_seeds_and_their_halves(name):
    """So that a change to a parser cannot leave its target broken unnoticed."""
    check, seeds = TARGETS[name]
    for seed in seeds:
        for data in (seed, seed[: len(seed) // 2], seed[len(seed) // 2 :]):
            check(data)
