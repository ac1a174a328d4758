"""The design that draws from each of the oracle's laws."""

from batchproof.oracle import laws

from .conditional_poisson import ConditionalPoisson
from .design import Design
from .dual_volume import DualVolume
from .kdpp import KDPP
from .multinomial import Multinomial
from .poisson import Poisson
from .residual import Residual
from .sampford import Sampford
from .successive import Successive
from .systematic import Stratified, Systematic
from .table import Table
from .uniform import Uniform

DESIGN_OF: dict[type[laws.Law], type[Design]] = {
    laws.ConditionalPoissonLaw: ConditionalPoisson,
    laws.DualVolumeLaw: DualVolume,
    laws.FeatureKDPPLaw: KDPP,
    laws.KDPPLaw: KDPP,
    laws.MultinomialLaw: Multinomial,
    laws.PoissonLaw: Poisson,
    laws.ResidualLaw: Residual,
    laws.SampfordLaw: Sampford,
    laws.StratifiedLaw: Stratified,
    laws.SuccessiveLaw: Successive,
    laws.SystematicLaw: Systematic,
    laws.TableLaw: Table,
    laws.UniformLaw: Uniform,
}


def design_of(law: laws.Law) -> Design | None:
    """None for any other law, even of a subclass, since that may have other masses."""
    if not (kind := DESIGN_OF.get(type(law))):
        return None
    design = object.__new__(kind)
    design.law = law  # which is all that these designs store
    return design
