"""Gestures and skill for one held-out JIGSAWS user: python examples/gestures.py ROOT USER"""

import sys

from lightning.pytorch import Trainer

from surgphase.data import JigsawsDataModule
from surgphase.tasks import FramePhase, SDNet
from surgphase.training import CosineDecay

data = JigsawsDataModule(sys.argv[1], held_out=sys.argv[2])
shared = {"backbone": "timm/convnext_atto.d2_in1k", "image_size": 160, "scheduler": CosineDecay}

extractor = Trainer(max_epochs=1)
extractor.fit(FramePhase(**shared, frozen_stages=2, batch_size=32), data)

task = SDNet(**shared, transfer={"backbone": extractor.log_dir})
trainer = Trainer(max_epochs=12)
trainer.fit(task, data)
trainer.test(task, data)
