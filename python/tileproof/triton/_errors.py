"""What can go wrong on the model."""

import unittest


class SetupError(RuntimeError):
    """A package is missing or has another version. The message gives the command that mends it."""

    def __init__(self, cause: str, advice: str = "", variable: str | None = None) -> None:
        super().__init__(f"{cause}; {advice}" if advice else cause)
        self.cause = cause
        #: The environment variable that is at fault, if one is.
        self.variable = variable


class MissingOperator(unittest.SkipTest):
    """An operator of the vendor's that the model lacks. It skips the test that calls it."""
