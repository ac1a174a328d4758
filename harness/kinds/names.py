"""Every claim that has a name, over all kinds of sampler."""

from batchproof import impls
from batchproof.catalog import NAMED
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Builder, Entry
from batchproof.claims.reported import Reported
from batchproof.kinds.epochs import claims as of_epochs
from batchproof.kinds.epochs.mixtures import Mixture
from batchproof.kinds.outcomes.claims import Probabilities, Reference
from batchproof.kinds.tokens.claims import Tokens
from batchproof.oracle import InputError

# These need no law: the sampler's own word is checked.
REPORTED = [Reported(values).entry for values in ("probabilities", "inclusion", "weights")]
EPOCHS = [passes.entry for passes in of_epochs.NAMED.values()]
CLAIMS = NAMED | {entry.name: entry for entry in REPORTED + EPOCHS}
OF_MODELS = ("tokens", "speculative")  # these take no weights, and have inputs of their own


def is_by_keywords(claim: object) -> bool:
    """Whether its sampler takes other arguments than (weights, k)."""
    if isinstance(claim, str):
        return claim.lower() in OF_MODELS
    return isinstance(claim, Reference | Probabilities | Tokens)


def lookup(
    claim: str | Builder | Reported | of_epochs.Passes | Mixture | impls.Design | Claim,
) -> Entry:
    if is_by_keywords(claim):
        raise InputError("That claim is for a sampler that can be called, and takes no weights.")
    if isinstance(claim, Reported | of_epochs.Passes | Mixture):
        return claim.entry
    if isinstance(claim, impls.Design | Claim):
        return Entry(type(claim).__name__, lambda weights, k: claim, given="anything")
    if callable(claim):
        return Entry("the claimed law", claim, repeats=None)
    if not isinstance(claim, str):
        raise InputError(
            f"A {type(claim).__name__} is not a claim. Give the name of a law, or a function such "
            "as `lambda weights, k: Multinomial(weights, k)`."
        )
    if (name := claim.lower().replace("_", "-")) not in CLAIMS:
        raise InputError(
            f"There is no law named {claim!r}. Choose from: {', '.join([*CLAIMS, *OF_MODELS])}."
        )
    return CLAIMS[name]
