from dppy.finite_dpps import FiniteDPP

import batchproof as bp

kdpp = bp.Stateful(
    lambda kernel, k, state: (FiniteDPP("likelihood", L=kernel), k, state),
    lambda built: built[0].sample_exact_k_dpp(built[1], random_state=built[2]),
    rng="random_state",
)
