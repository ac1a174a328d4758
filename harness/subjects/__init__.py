"""The kinds of sampler that validation takes."""

from .epochs import Epochs
from .external import Exec
from .functions import Sampler
from .stateful import Stateful

__all__ = ["Epochs", "Exec", "Sampler", "Stateful"]
