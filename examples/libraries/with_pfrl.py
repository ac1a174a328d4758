from pfrl.collections.prioritized import PrioritizedBuffer


def sample(weights, k):
    buffer = PrioritizedBuffer()
    for item, priority in enumerate(weights):
        buffer.append(item, priority)
    items, probabilities, _ = buffer.sample(k)
    return items, probabilities
