"""What a host is told, and what its sessions share."""

from dataclasses import dataclass
from pathlib import Path

from ..core.errors import NifraError
from .approvals import ApprovalPolicy
from .backend import Backend
from .bus.link import BusLink
from .checkpoints import Checkpoints
from .prompting import Limits
from .secrecy import LiveRedactor
from .store import Store
from .toolkit import Toolkit
from .verification.gates import Gate

MOST_REPAIR_ATTEMPTS = 20


@dataclass(frozen=True)
class Settings:
    gates: tuple[Gate, ...] = ()
    max_repair_attempts: int = 2
    approvals: ApprovalPolicy = ApprovalPolicy()  # noqa: RUF009
    limits: Limits = Limits()  # noqa: RUF009
    pass_env: tuple[str, ...] = ()
    """Variables that gates and commands get, beside the harmless ones."""
    env_files: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.max_repair_attempts <= MOST_REPAIR_ATTEMPTS:
            raise NifraError(
                f"{self.max_repair_attempts} repair attempts cannot be made.",
                f"Give a number from 0 to {MOST_REPAIR_ATTEMPTS}.",
            )


@dataclass(frozen=True)
class Resources:
    root: Path
    backend: Backend | None
    settings: Settings
    store: Store
    checkpoints: Checkpoints
    toolkit: Toolkit
    bus: BusLink
    redactor: LiveRedactor
