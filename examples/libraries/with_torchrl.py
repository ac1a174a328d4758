import torch
from tensordict import TensorDict
from torchrl.data import SliceSampler, TensorStorage


def one_slice(lengths, size, overhang=0):
    episode = torch.repeat_interleave(torch.tensor(lengths))
    storage = TensorStorage(TensorDict(episode=episode, batch_size=len(episode)))
    sampler = SliceSampler(slice_len=size, traj_key="episode", span=(0, overhang))
    return sampler.sample(storage, size)[0][0]
