"""Tests of Ascend C. Every kernel here is our own, and no compiler of the vendor's has seen one."""
