"""The process that builds one twin, and is the only way into it.

It joins a sandbox's namespaces but stays out of its process table, so nothing in the twin can see
it. Once it has joined it can neither import a module nor start a thread. When it ends, however it
ends, the kernel removes every process, mount and link of the twin.
"""
