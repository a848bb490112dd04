"""A package, so that a dependency which installs one named `tests` cannot hide this one."""
