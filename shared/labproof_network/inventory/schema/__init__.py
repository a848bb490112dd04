"""The shape of each kind of document, and the checks that need only that one document."""
