"""Starting W&B runs with everything that they record by themselves switched off."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgphase.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from wandb import Run

_OFFLINE_REMEDY = "set WANDB_MODE=offline to keep the runs on this machine"
_RECORD_NOTHING: dict[str, Any] = {
    "console": "off",
    "host": "",
    "username": "",
    "docker": "",
    # An online run sends the program's path even without metadata; an offline run's file does not show it.
    "program": "surgphase",
    "program_abspath": "surgphase",
    "program_relpath": "surgphase",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "label_disable": True,
    "sagemaker_disable": True,
    "save_code": False,
    "sync_tensorboard": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


@dataclass(frozen=True)
class WandbOptions:
    """Where to log on Weights & Biases. These values are sent as you write them.

    Args:
        project: The project to log to. Without one, W&B is not used.
        entity: The team or user that owns the project. By default, your account's.
        group: The name that runs are grouped under.
        name: The run's name. By default W&B makes one up.
        config: Further values for the run's config, such as arm, fold, budget and seed.
    """

    project: str | None = None
    entity: str | None = None
    group: str | None = None
    name: str | None = None
    config: dict[str, bool | int | float | str | None] = field(default_factory=dict)


def require_login() -> None:
    """Refuse to go online without a key, where W&B would prompt for one."""
    wandb = _import_wandb()
    if wandb.setup().settings.mode in ("offline", "dryrun", "disabled") or wandb.run:
        return
    try:
        logged_in = wandb.login(prompt=False, verify=False)
    except wandb.Error as error:
        raise _refusal(error) from error
    if not logged_in:
        raise InputError(f"wandb.project is set, but W&B has no key. Run wandb login, or {_OFFLINE_REMEDY}.")


def start_run(
    options: WandbOptions, config: Mapping[str, Any], save_dir: str | Path, job_type: str | None = None
) -> "Run":
    """A new run, whatever others are open. `config` is sent as it is."""
    require_login()
    wandb = _import_wandb()
    try:
        return wandb.init(
            project=options.project,
            entity=options.entity,
            group=options.group,
            name=options.name,
            job_type=job_type,
            config={**config, **options.config},
            dir=Path(save_dir).absolute(),
            reinit="create_new",
            settings=wandb.Settings(**_RECORD_NOTHING),
        )
    except wandb.Error as error:
        raise _refusal(error) from error


def log_summary(
    options: WandbOptions,
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    scores: Mapping[str, float],
    figures: Mapping[str, "Figure"],
    save_dir: str | Path,
) -> None:
    """Send a study's table, scores and curves as one run. Nothing in them is filtered."""
    if options.project is None:
        return
    wandb = _import_wandb()
    with start_run(options, {}, save_dir, job_type="summary") as run:
        table = wandb.Table(columns=list(columns), data=[list(row) for row in rows], allow_mixed_types=True)
        # An unbound table also becomes an artifact, whose manifest holds a path in the user's home folder.
        table.bind_to_run(run, "results", 0)
        run.log({"results": table, **scores, **{name: wandb.Image(plot) for name, plot in figures.items()}})


def _import_wandb() -> Any:
    # Error reports hold tracebacks with paths. The environment is the only switch for them.
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    return wandb


def _refusal(error: Exception) -> InputError:
    return InputError(
        f"W&B cannot start a run ({error}). Check wandb.project and wandb.entity, run wandb login, "
        f"or {_OFFLINE_REMEDY}."
    )
