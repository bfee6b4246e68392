"""A broker in the foreground, and the keys of agents on other machines."""

import os
import sys

import click

from recordar.cli.shared import project
from recordar.sdk.route import broker_command


@click.command()
def serve() -> None:
    """Run the broker in the foreground, until Ctrl-C or SIGTERM."""
    served = project()
    served.create_store()
    _become(broker_command("serve", served.store))


def _become(command: list[str]) -> None:
    """The broker takes this process over, so that a supervisor's signals reach it."""
    if os.name == "posix":
        os.execv(command[0], command)
    import subprocess

    sys.exit(subprocess.call(command))
