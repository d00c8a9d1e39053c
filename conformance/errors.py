"""The one error that ends a command without a verdict."""


class SetupError(Exception):
    """The command, a backend's set-up or a file is wrong. The exit status is 2."""
