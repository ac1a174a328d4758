"""transformers' Trainer, recorded: torchrun --nproc-per-node 2 with_trainer.py FOLDER [KILL_AT]"""

import os
import signal
import sys
from pathlib import Path

import torch
from transformers import Trainer, TrainingArguments

import batchproof as bp

folder, kill_at = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else None
recorder = bp.Recorder(folder / "log")


class Model(torch.nn.Linear):
    def forward(self, x):
        return {"loss": super().forward(x).square().mean()}


class RecordedTrainer(Trainer):
    def training_step(self, model, inputs, *rest):
        recorder.log(inputs.pop("index"), step=self.state.global_step, epoch=int(self.state.epoch))
        if self.state.global_step == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().training_step(model, inputs, *rest)


arguments = TrainingArguments(
    folder / "checkpoints",
    per_device_train_batch_size=4,
    gradient_accumulation_steps=3,
    num_train_epochs=3,
    save_steps=25,
    remove_unused_columns=False,  # which would drop the index
    use_cpu=True,
    ddp_backend="gloo",
    disable_tqdm=True,
)
data = [{"index": index, "x": torch.ones(1)} for index in range(1001)]
trainer = RecordedTrainer(Model(1, 1), arguments, train_dataset=data)
trainer.train(resume_from_checkpoint=any(folder.glob("checkpoints/checkpoint-*")))
