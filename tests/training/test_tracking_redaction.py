from pathlib import Path

import pytest
import yaml

import surgphase.tasks  # noqa: F401  Class names are sent only once their module is loaded.
from surgphase.recordings import SplitOptions
from surgphase.training.tracking.redaction import WITHHELD, shareable

CONFIGS = Path(__file__).parents[2] / "configs"


def test_a_fit_config_keeps_its_settings_under_the_names_of_the_flags():
    settings = yaml.safe_load("""
        seed_everything: 3
        model:
          class_path: surgphase.tasks.EndoN2N
          init_args:
            backbone: timm/convnext_atto.d2_in1k
            weights: /models/own.pt
            chunk_length: null
            temporal_args: {hidden: 128}
            transfer: {backbone: runs/rsd, temporal: null}
            optimizer: {class_path: AdamW, init_args: {lr: 0.001, betas: [0.9, 0.99]}}
        data:
          fps: 0.5
          augmentation: {flip: 0.5}
          split: {name: cholec80-40-40, val: [a, b], test_fraction: 0.2, by_group: true}
        trainer: {precision: bf16-mixed}
    """)
    assert shareable(settings) == {
        "seed_everything": 3,
        "model.class": "EndoN2N",
        "model.backbone": "timm/convnext_atto.d2_in1k",
        "model.weights": WITHHELD,
        "model.chunk_length": None,
        "model.temporal_args.hidden": 128,
        "model.transfer": ["backbone"],
        "model.optimizer.class": "AdamW",
        "model.optimizer.lr": 0.001,
        "model.optimizer.betas": [0.9, 0.99],
        "data.fps": 0.5,
        "data.augmentation.flip": 0.5,
        "data.split.name": "cholec80-40-40",
        "data.split.val.count": 2,
        "data.split.test_fraction": 0.2,
        "data.split.by_group": True,
        "trainer.precision": "bf16-mixed",
    }


@pytest.mark.parametrize("patient", ["Okonkwo", "okonkwo", "40213", 40213])
def test_a_patients_name_or_number_is_dropped_wherever_it_stands(patient):
    settings = {
        "ckpt_path": patient,
        "config": [Path(str(patient))],
        "notes": f"case {patient}",
        "model": {
            "class_path": f"{patient}.{patient}",
            "init_args": {
                "backbone": f"timm/resnet18.{patient}",
                "weights": patient,
                "class_weights": {patient: 2.0},
                "video_weights": {patient: 2.0},
                "transfer": {"backbone": patient, patient: "runs"},
                "optimizer": {"class_path": f"{patient}.AdamW"},
                "backbone_args": {"checkpoint_path": patient},
            },
        },
        "data": {
            "root": patient,
            "manifest": Path(str(patient)),
            "phases": [patient],
            "patient_id": patient,
            "skip": (patient,),
            "split": {"train": [patient, [patient]], "test": patient, "name": patient},
            "label_options": {"rename": {patient: patient}, "track": patient, "columns": {"video": patient}},
        },
        "trainer": {"default_root_dir": patient, "callbacks": [{"init_args": {"filename": patient}}]},
    }
    assert str(patient) not in repr(shareable(settings))


def test_option_objects_are_read_like_mappings():
    kept = shareable({"split": SplitOptions(test=["Okonkwo"], seed=4)})
    assert (kept["split.test.count"], kept["split.seed"]) == (1, 4)


@pytest.mark.parametrize(
    "path", [CONFIGS / "cpu.yaml", *sorted(CONFIGS.glob("paper/*.yaml"))], ids=lambda p: p.stem
)
def test_shipped_configs_lose_only_their_paths(path):
    kept = shareable(yaml.safe_load(path.read_text()))
    assert kept["model.class"] != WITHHELD
    assert {key for key, value in kept.items() if value == WITHHELD} <= {
        "trainer.default_root_dir",
        "data.features.folder",
    }
