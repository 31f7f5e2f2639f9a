"""The exceptions whose messages are written for users."""

import difflib
from collections.abc import Iterable

_MAX_LISTED_CHOICES = 30
_MIN_SUGGESTION_SIMILARITY = 0.5


class InputError(ValueError):
    """Invalid usage or input. The command line prints the message and exits with status 2."""


class NotApplicable(ValueError):
    """Raised by a method that does not support the data. Its task is `skipped`, with this message."""


class Undefined(ValueError):
    """Raised by a metric that has no value for a fit. The score is missing, with this message."""


class UnknownNameError(InputError):
    """`name` is not among `choices`, the valid names of this `kind`. The message suggests the closest."""

    def __init__(self, kind: str, name: str, choices: Iterable[str]) -> None:
        super().__init__(kind, name, tuple(choices))

    def __str__(self) -> str:
        kind, name, choices = self.args
        choices_by_lowercase = {choice.lower(): choice for choice in choices}
        message = f"Unknown {kind} '{name}'."
        if matches := difflib.get_close_matches(
            name.lower(), choices_by_lowercase, n=1, cutoff=_MIN_SUGGESTION_SIMILARITY
        ):
            message += f" Did you mean '{choices_by_lowercase[matches[0]]}'?"
        if len(choices_by_lowercase) <= _MAX_LISTED_CHOICES:
            message += f" Choices: {', '.join(sorted(choices_by_lowercase.values())) or 'none'}."
        return message


class UnsupportedFormatVersionError(InputError):
    """The file at `path` has a format `version` that only a later release reads."""

    def __init__(self, path: object, version: object) -> None:
        super().__init__(path, version)

    def __str__(self) -> str:
        path, version = self.args
        return f"'{path}' has format version {version}. Upgrade gxgbench to read it."


class MissingDependencyError(InputError):
    """`feature` needs the optional `package`, which is not installed."""

    def __init__(self, feature: str, package: str) -> None:
        super().__init__(feature, package)

    def __str__(self) -> str:
        feature, package = self.args
        return f"{feature} needs the package {package}, which is not installed. Run: pip install {package}"
