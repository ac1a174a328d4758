"""One folder for each kind of sampler. Each gives the engine what `engine/protocol.py` asks for."""
