"""The paper's recipe for learning a DPP (appendix B), in PyTorch: the baseline for learn_dpp."""

import torch


def symmetric_polynomial(matrices, order):
    """e_order of each matrix's eigenvalues, by Newton's identities. Autograd fails through eigh."""
    traces, power = [], matrices
    terms = [torch.ones(matrices.shape[:-2], dtype=matrices.dtype)]
    for degree in range(1, order + 1):
        traces.append(power.diagonal(dim1=-2, dim2=-1).sum(-1))
        power = power @ matrices if degree < order else power
        terms.append(sum((-1) ** i * terms[-1 - i] * traces[i] for i in range(degree)) / degree)
    return terms[-1]


def conditioned(kernels, items):
    """Each kernel's Schur complement given its item, and the pivot."""
    columns = kernels[torch.arange(len(items)), items]
    pivots = columns[torch.arange(len(items)), items]
    return kernels - columns[:, :, None] * columns[:, None] / pivots[:, None, None], pivots


def variance(kernel, gram, k):
    """Equation (4), with the marginals from the normalisers Z^A of section 2.4."""
    n, (low, high) = len(kernel), torch.triu_indices(len(kernel), len(kernel), 1)
    total = symmetric_polynomial(kernel, k)
    given_one, first_pivots = conditioned(kernel.expand(n, n, n), torch.arange(n))
    given_two, second_pivots = conditioned(given_one[low], high)
    first = first_pivots * symmetric_polynomial(given_one, k - 1) / total
    pairs = first_pivots[low] * second_pivots * symmetric_polynomial(given_two, k - 2) / total
    cross = 2 * (pairs / (first[low] * first[high]) * gram[low, high]).sum()
    return ((gram.diagonal() / first).sum() + cross - gram.sum()) / n**2


def learn_kernel(vectors, k):
    points = torch.tensor(vectors)
    values, axes = torch.linalg.eigh(torch.exp(-(torch.cdist(points, points) ** 2)))
    features = (axes * values.clamp(min=0).sqrt()).contiguous().requires_grad_()
    optimiser = torch.optim.Adam([features], lr=0.2)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, 100, gamma=0.3)
    for _ in range(150):
        optimiser.zero_grad()
        variance(features @ features.T, points @ points.T, k).backward()
        optimiser.step()
        schedule.step()
    return (features @ features.T).detach().numpy()
