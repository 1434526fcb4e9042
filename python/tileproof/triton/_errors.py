"""What can go wrong on the model."""

import unittest


class SetupError(RuntimeError):
    """A package is missing or has another version. The message gives the command that mends it."""


class MissingOperator(unittest.SkipTest):
    """An operator of the vendor's that the model lacks. It skips the test that calls it."""
