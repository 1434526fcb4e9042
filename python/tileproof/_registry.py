"""The signatures of the native module's operators."""

import json

from . import _native
from ._report import Record

SIGNATURES = Record(json.loads(_native.OPERATORS))
