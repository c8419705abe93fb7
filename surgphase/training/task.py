"""The LightningModule behind every method: training and scoring steps on the one chunked loop."""

import time
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import torch
from lightning.pytorch import Callback
from torch import Tensor, nn
from torchmetrics import MeanMetric

from surgphase.data import Batch, Chunk, Feed, Sampler
from surgphase.data.dataset import Targets
from surgphase.errors import InputError
from surgphase.models import Annotation, Outputs, State
from surgphase.models.encoder import FrameEncoder
from surgphase.models.precision import computing_in, fast_dtype
from surgphase.recordings import Recording
from surgphase.recordings.problems import listed
from surgphase.training import ranks
from surgphase.training.bptt import ChunkedBPTT, Encode, compute_video_outputs
from surgphase.training.checkpoints import Checkpoints, remove_stock_checkpointing
from surgphase.training.compilation import plan_compilation
from surgphase.training.module import refuse_other_data
from surgphase.training.optimisation import OptimisedModule
from surgphase.training.recomputation import RecomputingEncoder
from surgphase.training.remembered import RememberedFeatures
from surgphase.video.storage import key_of

_TRAINER_DTYPES = {"16-mixed": torch.float16, "bf16-mixed": torch.bfloat16, "64-true": None}
_ON_PROGRESS_BAR = {"accuracy", "mae", "clock_mae"}


class Task(OptimisedModule):
    """A method: its `heads`, `targets` and `frame_losses`. Subclass `SequenceTask` or `FrameTask`.

    Args:
        monitor: The validation score that chooses model.ckpt; "last" keeps the final weights.
            By default accuracy, or the loss where there are no phases.
        mixed_precision: Under a 32-bit Trainer, run the backbone in bfloat16 where the hardware has it.
        compile: Train through a backbone that torch.compile has optimized. "auto" does so if the run is
            long enough to repay the compilation. If compilation fails, training is eager, with a warning.
    """

    sampler: Sampler
    frames_held: int | None = None
    gradient_share = 1.0
    fixed_features = False
    """Whether the backbone is frozen, and its features are computed once and without augmentation."""
    default_monitor = "loss"

    def __init__(
        self,
        monitor: str | None = None,
        mixed_precision: bool = True,
        compile: Literal["auto"] | bool = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if compile != "auto" and not isinstance(compile, bool):
            raise InputError(f"model.compile must be auto, true or false, got {compile!r}.")
        self.compile_mode = compile
        self.monitor = (monitor or self.default_monitor).removeprefix("val/")
        self.mixed_precision = mixed_precision
        self._encoders: dict[bool, Encode] = {}
        self._resumed_states: list[list[Tensor]] = []

    def forward(self, frames: Tensor, times: Tensor, state: State) -> tuple[Outputs, State]:
        return self.network(frames, times, state)

    def targets(self, recording: Recording) -> Targets:
        """Named tensors with a row for each of `recording.times(self.fps)`."""
        raise NotImplementedError

    def scored(self, targets: Targets) -> Tensor:
        """Mark the samples that enter the loss. The model sees the others too."""
        return torch.ones(len(next(iter(targets.values()))), dtype=torch.bool)

    def frame_losses(self, outputs: Outputs, targets: Targets) -> Tensor:
        """The loss of each scored sample, [T]. An update minimises their mean."""
        raise NotImplementedError

    def video_loss(self, outputs: Outputs, targets: Targets) -> Tensor | float:
        """A loss on a whole video, unscored samples included. It is added to that mean."""
        return 0.0

    def setup(self, stage: str) -> None:
        super().setup(stage)
        self.data.feed = Feed(
            self.network.backbone.size,
            self._typed_targets,
            self.scored,
            self.sampler,
            needs_labels=self.needs_labels,
            augment=not self.fixed_features,
        )
        self.mean_loss = MeanMetric(nan_strategy="disable")
        self._encoders, self._resumed_states = {}, []

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if "optimizer_states" in checkpoint:
            # A run can stop inside a video.
            checkpoint["temporal_states"] = ranks.gather([self._bptt.get_flat_state()])
            checkpoint["targets"] = {key: digest for r, digest in self._digests() for key in r.identities}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self._resumed_states = checkpoint.get("temporal_states", [])
        if self._trainer and self.trainer.state.fn == "fit" and (stored := checkpoint.get("targets")):
            changed = [r.name for r, digest in self._digests() if digest not in map(stored.get, r.identities)]
            if changed:
                refuse_other_data(f"before the labels of {listed(changed)} changed", self.trainer.ckpt_path)

    def on_train_start(self) -> None:
        super().on_train_start()
        if len(self._resumed_states) == self.trainer.world_size:
            self._bptt.load_flat_state(self._resumed_states[self.global_rank])

    def configure_callbacks(self) -> list[Callback]:
        """Keep the best model by validation, unless the Trainer has been told what to keep."""
        self._check_trainer()  # This is the last hook before Lightning's own, less helpful, checks.
        if not remove_stock_checkpointing(self.trainer):
            return []
        monitor = None if self.monitor == "last" else f"val/{self.monitor}"
        return [] if self.trainer.fast_dev_run else [Checkpoints(monitor)]  # type: ignore[attr-defined]

    def on_fit_start(self) -> None:
        super().on_fit_start()
        self._bptt = ChunkedBPTT(self.network)
        # Lightning warns of frozen layers in evaluation mode. Each step sets the modes anew.
        for module in self.modules():
            module.training = True

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        # Dropout then repeats in a resumed run.
        place = np.random.SeedSequence([self.data.seed, self.current_epoch, batch_idx, self.global_rank])
        torch.manual_seed(int(place.generate_state(1)[0]))
        self.network.train()

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        started = time.perf_counter()
        optimizer: Any = self.optimizers()
        optimizer.zero_grad()
        # 1, or the gradient scale of fp16.
        scale = self.trainer.precision_plugin.pre_backward(torch.ones((), device=self.device), self)
        with computing_in(None, self.device):
            own_loss = self._bptt.backward(
                batch, self._get_encoder(training=True), self._compute_chunk_loss, scale
            )
        learning = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        if faults := self._not_finite(own_loss, learning, batch):
            # The mean then tells every rank. If this one stopped alone, the others would wait for it.
            own_loss = torch.full_like(own_loss, torch.nan)
        if (
            loss := ranks.average_gradients(learning, own_loss, len(batch.count_scored_samples()))
        ) is not None:
            if loss.isnan():
                raise InputError(f"{ranks.gather(faults)[0]}. Lower the learning rate, or set clip_norm.")
            optimizer.step()
            self.log("train/loss", loss, prog_bar=True)
        self.log_dict({f"lr/{group['name']}": group["lr"] for group in optimizer.param_groups})
        self.log("frames/s", sum(map(len, batch)) / (time.perf_counter() - started), prog_bar=True)
        self.step_scheduler("update")

    def on_validation_epoch_start(self) -> None:
        ranks.share_buffers(self.network)

    def validation_step(self, batch: Batch, batch_idx: int) -> Outputs | None:
        if not batch:
            return None
        outputs = self._compute_outputs(batch)
        targets = {key: torch.cat([chunk.targets[key] for chunk in batch]) for key in batch[0].targets}
        self.score_video(outputs, targets)
        return outputs

    def test_step(self, batch: Batch, batch_idx: int) -> Outputs | None:
        return self.validation_step(batch, batch_idx)

    def predict_step(self, batch: Batch, batch_idx: int) -> Annotation | None:
        if not batch:
            return None
        return self.annotation(self._compute_outputs(batch), batch[0].recordings[0])

    def annotation(self, outputs: Outputs, recording: Recording) -> Annotation:
        """What the outputs for a whole video say."""
        return Annotation(outputs, self.card, recording.duration, causal=self.network.temporal.causal)

    def score_video(self, outputs: Outputs, targets: Targets) -> None:
        """Add one whole video to the validation or test scores."""
        rows = self.scored(targets).nonzero()[:, 0].to(self.device)
        loss = self._frames_loss(outputs, targets, rows) / len(rows)
        self.mean_loss.update(loss + self.video_loss(outputs, targets))
        for head, metric in self.metrics.items():
            metric.update(outputs[head], targets[head])  # type: ignore[operator]

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def teardown(self, stage: str) -> None:
        # Compiled functions cannot be pickled or copied, and a finished task should be.
        self._encoders = {}

    def _compute_outputs(self, batch: Batch) -> Outputs:
        return compute_video_outputs(self.network, batch, self._get_encoder(training=False))

    def _get_encoder(self, training: bool) -> Encode:
        if training not in self._encoders:
            self._encoders[training] = self._create_encoder(training)
        return self._encoders[training]

    def _create_encoder(self, training: bool) -> Encode:
        automatic = fast_dtype(self.device) if self.mixed_precision else None
        dtype = _TRAINER_DTYPES.get(self.trainer.precision, automatic)
        frame_encoder = FrameEncoder(self.network, dtype, max_batch_size=self.frames_held)
        if training and not (self.fixed_features or self.data.feature_width):
            batch_size = plan_compilation(self.compile_mode, self.trainer, frame_encoder, self.gradient_share)
            if batch_size:
                frame_encoder.compile(batch_size)
        encoder = RecomputingEncoder(frame_encoder, self.frames_held, self.gradient_share)
        if self.fixed_features and not self.data.feature_width:
            return RememberedFeatures(encoder, self.network.backbone, self.data.sampling)
        return encoder

    def _check_trainer(self) -> None:
        if self.trainer.precision not in ("32-true", *_TRAINER_DTYPES):
            raise InputError(f"precision {self.trainer.precision} lets the state drift. Use bf16-mixed.")
        if self.trainer.gradient_clip_val:
            raise InputError("trainer.gradient_clip_val does not reach this loop. Set model.clip_norm.")
        if self.trainer.accumulate_grad_batches != 1:
            raise InputError(
                "trainer.accumulate_grad_batches does not reach this loop. "
                "Set model.videos_per_update, model.chunks_per_update or model.batch_size."
            )

    def _not_finite(self, loss: Tensor, learning: list[nn.Parameter], batch: Batch) -> list[str]:
        """What would spoil the weights. fp16 overflows now and then by design, and skips that step."""
        checked = [] if self.trainer.precision == "16-mixed" else learning
        norm = nn.utils.get_total_norm([p.grad for p in checked if p.grad is not None])
        if (loss + norm).isfinite():
            return []
        what = f"gradient's norm is {norm:g}" if loss.isfinite() else f"loss is {loss:g}"
        names = dict.fromkeys(recording.name for chunk in batch for recording in chunk.recordings)
        return [f"the {what} on {listed(names)}"]

    def _typed_targets(self, recording: Recording) -> Targets:
        targets = self.targets(recording).items()
        return {
            key: values.to(self.dtype) if values.is_floating_point() else values for key, values in targets
        }

    def _digests(self) -> Iterator[tuple[Recording, str]]:
        """Each training and validation video, with a key that changes with any of its targets."""
        for recording in [*self.data.subset("train"), *self.data.subset("val")]:
            yield recording, key_of([v.float().numpy().tobytes() for v in self.targets(recording).values()])

    def _compute_chunk_loss(self, outputs: Outputs, chunk: Chunk, scored_count: int) -> Tensor:
        loss = self._frames_loss(outputs, chunk.targets, chunk.scored) / scored_count
        return loss if chunk.shuffled else loss + self.video_loss(outputs, chunk.targets)

    def _frames_loss(self, outputs: Outputs, targets: Targets, rows: Tensor) -> Tensor:
        scored = ({key: values[rows] for key, values in named.items()} for named in (outputs, targets))
        return self.frame_losses(*scored).sum()

    def _log_scores(self, subset: str) -> None:
        metrics: dict[str, Any] = {"loss": self.mean_loss, **self.metrics}
        for name, metric in metrics.items():
            result = metric.compute()
            for key, score in (result if isinstance(result, dict) else {name: result}).items():
                self.log(
                    f"{subset}/{key}", score.to(self.device), prog_bar=key in _ON_PROGRESS_BAR, sync_dist=True
                )
            metric.reset()
