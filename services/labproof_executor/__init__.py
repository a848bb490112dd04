"""The executor: runs plans as written and records evidence, never grading it."""
