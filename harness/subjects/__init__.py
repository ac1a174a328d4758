"""The kinds of sampler that validation takes."""

from .buffer import Buffer
from .epochs import Epochs
from .external import Exec
from .functions import Sampler
from .stateful import Stateful

__all__ = ["Buffer", "Epochs", "Exec", "Sampler", "Stateful"]
