"""Lightning, recorded: torchrun --nproc-per-node 2 with_lightning.py FOLDER [KILL_AT]

It saves a checkpoint after each epoch or, if SAVE_STEPS is set, every so many steps.
"""

import os
import signal
import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

import batchproof as bp

folder, kill_at = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else None
recorder = bp.Recorder(folder / "log")


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        recorder.log(batch["index"], step=self.global_step, epoch=self.current_epoch)
        if self.global_step == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return self.layer(batch["x"]).square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


steps = int(os.environ.get("SAVE_STEPS", "0")) or None
saving = ModelCheckpoint(folder / "checkpoints", every_n_train_steps=steps)
trainer = lightning.Trainer(
    accelerator="cpu",
    strategy="ddp",
    devices=2,
    max_epochs=3,
    callbacks=[saving],
    logger=False,
    enable_progress_bar=False,
)
data = [{"index": index, "x": torch.ones(1)} for index in range(1001)]
latest = next(folder.glob("checkpoints/*.ckpt"), None)
trainer.fit(Model(), DataLoader(data, batch_size=12, shuffle=True), ckpt_path=latest)
