"""Names that users type to choose objects, bones and actions."""

from fnmatch import fnmatchcase


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether a name is one of the patterns, or fits one. No patterns allow every name."""
    return not patterns or name in patterns or any(fnmatchcase(name, pattern) for pattern in patterns)
