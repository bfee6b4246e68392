"""The command line. `app` finds the commands, `shared` and `output` are what they build on."""
