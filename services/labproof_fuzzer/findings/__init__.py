"""From a violation to something that a maintainer can act on."""
