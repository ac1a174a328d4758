from functools import partial

from drafting import decode
from transformers.generation.utils import _speculative_sampling


def generate(target, draft, length):
    return decode(_speculative_sampling, target, draft, length)


def older(target, draft, length):
    return decode(partial(_speculative_sampling, is_done_candidate=False), target, draft, length)
