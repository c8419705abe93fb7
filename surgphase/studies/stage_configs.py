"""A stage's complete `fit` config, with every default filled in."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import surgphase.tasks  # noqa: F401  (so that configs can name the tasks without their module)
from surgphase.data import PhaseDataModule
from surgphase.errors import InputError
from surgphase.studies.spec import Study
from surgphase.training.cli import TaskCLI


@dataclass(frozen=True)
class StageConfig:
    """A stage's settings as plain data, and what the plan must know about its task and data."""

    settings: dict[str, Any]
    needs_labels: bool
    data: PhaseDataModule


class _Checked(TaskCLI):
    """Builds the task and the DataModule, which check their settings, but no Trainer."""

    def instantiate_trainer(self, **kwargs: Any) -> Any:
        return None


def resolve_stages(study: Study, root: Path) -> dict[str, StageConfig]:
    """Check and complete every stage's config before anything trains."""
    configs = {}
    for name in study.stages:
        try:
            configs[name] = _resolve(study, name, root)
        except InputError as error:
            raise InputError(f'stage "{name}": {error}') from error
    if len({type(config.data) for config in configs.values()}) > 1:
        raise InputError("the stages differ in data.class_path. Give them all the same.")
    for key in next(iter(configs.values())).data.shared_settings:
        values = {json.dumps(config.settings["data"]["init_args"][key]) for config in configs.values()}
        if len(values) > 1:
            raise InputError(
                f"the stages differ in data.{key}. Set it once, in the study's own data section."
            )
    return configs


def _resolve(study: Study, name: str, root: Path) -> StageConfig:
    stage = study.stages[name]
    if stage.config and not Path(stage.config).is_file():
        raise InputError(f"{stage.config}: no such file. Give config relative to the study file.")
    arguments = [f"--config={stage.config}"] if stage.config else []
    own = {section: values for section in ("model", "data", "trainer") if (values := getattr(stage, section))}
    arguments += [f"--config={json.dumps(own)}"] if own else []
    for section in ("model", "data", "trainer"):
        for key, value in getattr(study, section).items():
            arguments.append(f"--{section}.{key}={value if isinstance(value, str) else json.dumps(value)}")
    cli = _Checked([*arguments, f"--data.root={root}"], run=False)
    settings = cli.settings()
    _suit_trainer(settings["trainer"])
    # Building the network now finds a wrong name before the earlier stages have spent hours.
    cli.model.transfer |= stage.transfer
    cli.model.build(["any"], cli.datamodule)
    return StageConfig(settings, cli.model.needs_labels, cli.datamodule)


def _suit_trainer(trainer: dict[str, Any]) -> None:
    if trainer["devices"] not in ("auto", 1):
        raise InputError("a study trains each stage on one device. Share out its cells with --shard instead.")
    if trainer["fast_dev_run"] or "Checkpoint" in json.dumps(trainer["callbacks"]):
        raise InputError("a study keeps its own checkpoints. Remove fast_dev_run and checkpoint callbacks.")
    # The local logger gives each attempt its folder, which keeps a half-trained model from counting as done.
    trainer |= {"devices": 1, "enable_checkpointing": True, "logger": trainer["logger"] or None}
