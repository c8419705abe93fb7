"""Train EndoN2N under your own Trainer, and score the best epoch: python examples/train.py ROOT"""

import sys

from lightning.pytorch import Trainer

from surgphase.data import PhaseDataModule
from surgphase.tasks import EndoN2N

data = PhaseDataModule(sys.argv[1], fps=0.25)
task = EndoN2N(backbone="timm/convnext_atto.d2_in1k", frozen_stages=3, chunk_length=128)
trainer = Trainer(max_epochs=15)
trainer.fit(task, data)
trainer.test(task, data, ckpt_path="best")
