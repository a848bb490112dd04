"""A review: the changeset, the findings that are new, and the documents that report them."""
