import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn

from surgphase import InputError
from surgphase.models import (
    Architecture,
    Backbone,
    Network,
    create_backbone,
    list_backbones,
    register_backbone,
)

FRAMES = torch.randint(0, 256, (2, 3, 64, 64), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    ("name", "size", "width", "stages"),
    [
        ("caffenet", 227, 4096, 7),
        ("alexnet", 224, 4096, 7),
        ("resnet18", 224, 512, 5),
        ("convnext_tiny", 224, 768, 5),
        ("timm/convnext_atto.d2_in1k", 224, 320, 6),
        ("timm/resnet18", 224, 512, 5),
    ],
)
def test_a_backbone_brings_its_size_and_its_stages_hold_every_weight(name, size, width, stages):
    network = Network(Architecture(name, "none", {}))
    backbone = network.backbone
    assert (backbone.size, network.footprint.width, len(backbone.stages)) == (size, width, stages)
    learning = []
    for count in range(stages + 1):
        backbone.freeze(count)
        learning.append(sum(parameter.requires_grad for parameter in backbone.parameters()))
    assert learning == sorted(set(learning), reverse=True) and learning[-1] == 0


def test_caffenet_has_the_published_number_of_weights():
    classifier = 4096 * 1000 + 1000
    assert sum(p.numel() for p in create_backbone("caffenet", None).parameters()) + classifier == 60_965_224


def test_a_local_file_gives_torchvisions_own_features(tmp_path):
    reference = torchvision.models.resnet18().eval()
    torch.save(reference.state_dict(), tmp_path / "weights.pt")
    reference.fc = nn.Identity()
    normalised = torchvision.transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])(FRAMES / 255)
    backbone = create_backbone("resnet18", tmp_path / "weights.pt").eval()
    torch.testing.assert_close(backbone(FRAMES), reference(normalised), atol=1e-4, rtol=1e-4)


def test_a_timm_model_brings_its_own_normalisation(tmp_path):
    reference = timm.create_model("test_vit", num_classes=0, img_size=64).eval()
    assert reference.pretrained_cfg["mean"] == (0.5, 0.5, 0.5)
    save_file(reference.state_dict(), tmp_path / "weights.safetensors")
    backbone = create_backbone("timm/test_vit", tmp_path / "weights.safetensors", image_size=64).eval()
    torch.testing.assert_close(backbone(FRAMES), reference(FRAMES / 127.5 - 1), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("saved", "asked"), [("resnet18", "resnet34"), ("resnet34", "resnet18")])
def test_weights_of_another_network_are_refused(tmp_path, saved, asked):
    torch.save(torchvision.models.get_model(saved).state_dict(), tmp_path / "weights.pt")
    with pytest.raises(InputError, match=r"weights\.pt: .*layer1\.2"):
        create_backbone(asked, tmp_path / "weights.pt")


def test_a_users_backbone_is_listed_and_built():
    @register_backbone("test_mean")
    def mean(pretrained, size=8):
        return Backbone(nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), size, (0, 0, 0), (1, 1, 1))

    assert "test_mean" in list_backbones()
    torch.testing.assert_close(create_backbone("test_mean", size=64)(FRAMES), (FRAMES / 255).mean((2, 3)))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("resnet19", {}, "register_backbone"),
        ("timm/resnet19", {}, "timm has no model"),
        ("timm/hf-hub:someone/model", {}, "timm has no model"),
        ("caffenet", {}, "no pretrained weights"),
        ("small_cnn", {"depth": 3}, "depth"),
        ("resnet18", {"weights": "absent.pt"}, "absent.pt: no such file"),
    ],
)
def test_errors_say_what_to_do(name, arguments, message):
    with pytest.raises(InputError, match=message):
        create_backbone(name, **arguments)


def test_a_failed_download_names_the_alternatives(monkeypatch):
    def offline(*args, **kwargs):
        raise OSError("no route")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(InputError, match=r"no route.*local file"):
        create_backbone("timm/resnet18")


def test_frozen_batch_norm_keeps_its_statistics_while_the_rest_learns_them():
    backbone = create_backbone("resnet18", None)
    backbone.freeze(2)
    backbone.train()(FRAMES)
    assert backbone.body.layer1[0].bn1.num_batches_tracked == 0
    assert backbone.body.layer2[0].bn1.num_batches_tracked == 1
