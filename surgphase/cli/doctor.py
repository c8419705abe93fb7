"""Print the versions, devices, decoders and precisions of this installation, and measure its throughput."""

import logging
import platform
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np
import psutil
from jsonargparse import ArgumentParser, Namespace

from surgphase import __version__
from surgphase.errors import InputError
from surgphase.video import Preprocess, open_frames, probe, write_video
from surgphase.video.decoders import get_decoder, list_decoders
from surgphase.video.workers import get_core_count

_PACKAGES = """
    torch torchvision lightning torchmetrics timm numpy
    av decord pynvvideocodec onnxruntime jsonargparse wandb
"""
_BACKBONE = "timm/convnext_atto"
_MEASURED_SECONDS = 1.0
_MEASURED_SAMPLE_COUNT = 120
_SYNTHETIC_FRAME_COUNT = 500


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--video", help="Measure decoding on this file, instead of a short synthetic one.")


def run(args: Namespace) -> None:
    if args.video:
        probe(args.video)
    # The table below already says which decoder runs.
    logging.getLogger("surgphase").setLevel(logging.ERROR)
    _print_section("Versions", _iter_versions())
    import torch

    devices = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    _print_section("Devices", ((device, _describe_device(device)) for device in devices))
    _print_section("Compilers, for model.compile", _iter_compilers())
    # One GPU stands for all, which keeps the command short on a node with eight.
    devices = devices[:2]
    with tempfile.TemporaryDirectory() as directory:
        video = Path(args.video) if args.video else _write_synthetic_video(Path(directory, "synthetic.mp4"))
        source = "--video" if args.video else "a short synthetic 480p H.264 file"
        _print_section(f"Decoders, sampling {source} at 1 fps", _iter_decoder_rates(video, devices))
    _print_section(f"Inference with {_BACKBONE} at 224 pixels", _iter_backbone_rates(devices))


def _print_section(title: str, rows: Iterator[tuple[str, str]]) -> None:
    print(title)
    for name, value in rows:
        print(f"  {name:<19}{value}", flush=True)


def _iter_versions() -> Iterator[tuple[str, str]]:
    yield "surgphase", __version__
    yield "python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    for package in _PACKAGES.split():
        try:
            yield package, metadata.version(package)
        except metadata.PackageNotFoundError:
            yield package, "not installed"


def _describe_device(device: str) -> str:
    import torch

    from surgphase.models.precision import fast_dtype

    precisions = "bf16 (default), fp32" if fast_dtype(torch.device(device)) else "fp32 (default)"
    if device == "cpu":
        hardware = f"{get_core_count()} cores, {torch.backends.cpu.get_cpu_capability()}"
        memory_bytes = psutil.virtual_memory().total
    else:
        properties = torch.cuda.get_device_properties(device)
        hardware, memory_bytes = f"{properties.name}, CUDA {torch.version.cuda}", properties.total_memory
        precisions += ", fp16"
    return f"{hardware}, {memory_bytes / 1e9:.0f} GB; precisions: {precisions}"


def _iter_compilers() -> Iterator[tuple[str, str]]:
    candidates = {"C": ("gcc", "clang", "cl"), "C++": ("g++", "clang++", "cl")}
    for language, names in candidates.items():
        yield language, next(filter(shutil.which, names), "not found")


def _write_synthetic_video(path: Path) -> Path:
    blocks = np.random.default_rng(0).integers(0, 256, (30, 120, 3), np.uint8)
    texture = blocks.repeat(16, axis=0).repeat(16, axis=1)
    write_video(path, (texture[:, shift : shift + 854] for shift in range(_SYNTHETIC_FRAME_COUNT)), fps=25)
    return path


def _iter_decoder_rates(video: Path, devices: list[str]) -> Iterator[tuple[str, str]]:
    for name in list_decoders():
        for device in devices:
            label = f"{name} on {device}"
            if reason := get_decoder(name).get_unavailability(device):
                yield label, f"unavailable: {reason}"
                continue
            try:
                frames = open_frames(video, 1.0, Preprocess(), cache=None, decoder=name, device=device)
                indices = np.arange(min(len(frames), _MEASURED_SAMPLE_COUNT))
                is_on_cpu = isinstance(frames.read(indices[:1]), np.ndarray)
                if is_on_cpu and device != "cpu":
                    yield label, "unusable: its frames do not match the CPU decoder's"
                else:
                    yield label, f"{_measure_rate(partial(frames.read, indices), len(indices)):.0f} samples/s"
                frames.close()
            except InputError as error:
                # People paste this output into bug reports, and a file name may identify a patient.
                yield label, str(error).replace(f"{video.absolute()}: ", "")


def _iter_backbone_rates(devices: list[str]) -> Iterator[tuple[str, str]]:
    import torch

    from surgphase.models import Architecture, Network
    from surgphase.models.encoder import FrameEncoder
    from surgphase.models.precision import fast_dtype

    network = Network(Architecture(_BACKBONE, "none", heads={})).eval().requires_grad_(False)
    for device in devices:
        encoder = FrameEncoder(network.to(device), fast_dtype(torch.device(device)))
        frames = torch.randint(256, (encoder.micro_batch_size, 224, 224, 3), dtype=torch.uint8, device=device)

        def encode(encoder: FrameEncoder = encoder, frames: torch.Tensor = frames) -> None:
            encoder(frames).cpu()  # The copy waits for the device.

        encode()
        yield device, f"{_measure_rate(encode, len(frames)):.0f} frames/s"


def _measure_rate(function: Callable[[], object], item_count: int) -> float:
    start_seconds = time.perf_counter()
    call_count = 0
    while (elapsed_seconds := time.perf_counter() - start_seconds) < _MEASURED_SECONDS:
        function()
        call_count += 1
    return call_count * item_count / elapsed_seconds
