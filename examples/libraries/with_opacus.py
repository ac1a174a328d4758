from opacus.data_loader import DPDataLoader
from torch import zeros
from torch.utils.data import TensorDataset

loader = DPDataLoader(TensorDataset(zeros(50_000, 1)), sample_rate=1 / 200)
