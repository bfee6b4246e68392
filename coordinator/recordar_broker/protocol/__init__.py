"""What clients and the broker say to each other. Clients import nothing else of the broker.

Every type here is released API, and every `Fact` is also stored. So fields are only ever added,
with defaults, and tags never change. This module imports nothing, so that a hook pays only for
the modules that it uses.
"""
