"""The usual way to train a CNN-LSTM: JPEG files, a DataLoader, per-image transforms and float32."""

import random
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import timm
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from surgphase.data import Augmentation

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
PHASES = 7
JPEG_SIZE = 250


@dataclass(frozen=True)
class Settings:
    """The defaults are surgphase's. `frozen` holds the prefixes of the CNN's layers that do not learn.

    `tuned` adds channels-last, torch.compile and a fused optimizer.
    """

    backbone: str
    chunk_length: int
    chunks_per_update: int | None = None
    pretrained: bool = False
    frozen: tuple[str, ...] = ()
    size: int = 224
    hidden: int = 512
    dropout: float = 0.0
    lr: float = 1e-4
    weight_decay: float = 0.01
    clip_norm: float | None = None
    augmentation: Augmentation = field(default_factory=Augmentation)
    bf16: bool = False
    workers: int = 0
    tuned: bool = False


def dump(pictures, folder):
    """Write the JPEG files that the loop reads, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).resize((JPEG_SIZE, JPEG_SIZE)).save(folder / f"{number:06}.jpg", quality=90)
    return sorted(folder.glob("*.jpg"))


class Frames(Dataset):
    def __init__(self, files, size, augmentation=None):
        self.files, changes = files, [transforms.Resize(size)]
        if augmentation:
            changes = [
                transforms.RandomResizedCrop(size, scale=((1 - augmentation.crop) ** 2, 1), ratio=(1, 1)),
                transforms.RandomRotation(augmentation.rotation),
                transforms.ColorJitter(*[augmentation.colour] * 3),
            ]
        normalise = transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
        self.transform = transforms.Compose([*changes, transforms.ToTensor(), normalise])

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return self.transform(Image.open(self.files[index]).convert("RGB"))


class UsualLoop:
    """Truncated BPTT with carried state and no padding. A video is (files, a phase for each)."""

    def __init__(self, settings, videos, cnn=None):
        self.settings = settings
        # Evaluation mode keeps the stored BatchNorm statistics, as in surgphase.
        cnn = cnn or timm.create_model(settings.backbone, settings.pretrained, num_classes=0)
        self.cnn = cnn.eval().to(DEVICE)
        self.memory_format = torch.channels_last if settings.tuned else torch.contiguous_format
        if settings.tuned:
            self.cnn.to(memory_format=self.memory_format).compile()
        for name, parameter in self.cnn.named_parameters():
            parameter.requires_grad_(not name.startswith(settings.frozen))
        self.lstm, self.head = (layer.to(DEVICE) for layer in self._new_layers())
        loaded = [parameter for parameter in self.cnn.parameters() if parameter.requires_grad]
        new = [*self.lstm.parameters(), *self.head.parameters()]
        self.learning = loaded + new
        groups = [{"params": loaded}, {"params": new, "lr": 10 * settings.lr}]
        self.optimizer = torch.optim.AdamW(
            groups, settings.lr, weight_decay=settings.weight_decay, fused=settings.tuned or None
        )

        self.phases = torch.cat([torch.as_tensor(phases) for _, phases in videos]).to(DEVICE)
        edges = pairwise(accumulate((len(files) for files, _ in videos), initial=0))
        self.videos = [self._updates(range(*pair)) for pair in edges]
        self.chunks = []
        self.loader = DataLoader(
            Frames([file for files, _ in videos for file in files], settings.size, settings.augmentation),
            batch_sampler=self.chunks,
            num_workers=settings.workers,
            multiprocessing_context="fork" if settings.workers else None,
            persistent_workers=settings.workers > 0,
            pin_memory=DEVICE.type == "cuda",
        )

    def epoch(self, scheduler=None):
        random.shuffle(self.videos)
        self.chunks[:] = [chunk for video in self.videos for update in video for chunk in update]
        batches = iter(self.loader)
        for video in self.videos:
            state = None
            for update in video:
                self.optimizer.zero_grad()
                for chunk in update:
                    logits, state = self._forward(next(batches), state)
                    loss = nn.functional.cross_entropy(logits, self.phases[chunk], reduction="sum")
                    (loss / sum(map(len, update))).backward()
                if self.settings.clip_norm:
                    nn.utils.clip_grad_norm_(self.learning, self.settings.clip_norm)
                self.optimizer.step()
                if scheduler:
                    scheduler.step()

    @torch.no_grad()
    def accuracy(self, files, phases):
        state, answers = None, []
        frames = Frames(files, self.settings.size)
        for pictures in DataLoader(frames, self.settings.chunk_length, num_workers=self.settings.workers):
            logits, state = self._forward(pictures, state)
            answers.append(logits.argmax(1).cpu())
        return 100 * (torch.cat(answers) == torch.as_tensor(phases)).float().mean().item()

    def _new_layers(self):
        return nn.LSTM(self.cnn.num_features, self.settings.hidden), nn.Linear(self.settings.hidden, PHASES)

    def _forward(self, pictures, state):
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=self.settings.bf16):
            features = self.cnn(
                pictures.to(DEVICE, non_blocking=True).contiguous(memory_format=self.memory_format)
            )
        features = nn.functional.dropout(features.float(), self.settings.dropout, torch.is_grad_enabled())
        hidden, state = self.lstm(features, state)
        return self.head(hidden), tuple(values.detach() for values in state)

    def _updates(self, rows):
        chunks = _cut(list(rows), self.settings.chunk_length)
        return _cut(chunks, self.settings.chunks_per_update or len(chunks))


class FirstStage(UsualLoop):
    """The paper's stage before the loop: the CNN and a linear head, on shuffled batches of `chunk_length`."""

    def epoch(self, scheduler=None):
        rows = random.sample(range(len(self.phases)), len(self.phases))
        self.videos = [[[batch]] for batch in _cut(rows, self.settings.chunk_length)]
        super().epoch(scheduler)

    def _new_layers(self):
        return _NoMemory(), nn.Linear(self.cnn.num_features, PHASES)


class _NoMemory(nn.Module):
    def forward(self, features, state):
        return features, ()


def _cut(items, length):
    return [items[start : start + length] for start in range(0, len(items), length)]
