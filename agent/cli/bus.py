"""`nifra bus`."""

from pathlib import Path

import click

from ...commands.execution import FOLDER, derive
from . import NeedsExtra, bus_components, bus_instance, bus_tools


@click.group(cls=NeedsExtra, params=[FOLDER])
def bus(folder: Path | None) -> None:
    """Run checked and approved tools as processes on NATS.

    `nifra agent` offers them to its model, which can write more.
    """


for name, command in (bus_instance.COMMANDS | bus_components.COMMANDS | bus_tools.COMMANDS).items():
    bus.add_command(derive(name, command))
