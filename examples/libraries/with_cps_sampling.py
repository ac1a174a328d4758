from cps_sampling import ConditionalPoisson

import batchproof as bp


def pairs(weights, k):
    return ConditionalPoisson(bp.capped_marginals(weights, k), k).joint_inclusion()
