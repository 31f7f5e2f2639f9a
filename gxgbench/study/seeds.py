"""Derivation of seeds from names."""

from typing import Literal

from gxgbench.utils.hashing import compute_digest

type SeedRole = Literal["data", "method", "global"]
"""What a seed is for: a scenario's generator, a method's `random_state`, or the global generators."""


def derive_seed(study_seed: int, scenario_name: str, replicate: int, role: SeedRole) -> int:
    """Return a 96-bit seed that depends on these arguments and on nothing else in the run."""
    return int(compute_digest(study_seed, scenario_name, replicate, role), 16)
