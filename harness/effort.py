"""How much work a run does. No value here can make a right sampler fail, or loosen a pass.

They trade time against the faults that are found. The constants that soundness needs stand beside
their proofs, in `checks/` and `exact/`. The inputs themselves are in each kind's `candidates`.
"""

# Screening. A call's cost is reckoned from its size and its lines of Python, alike on any machine.
SCREEN_WORK = 300_000  # µs for one input, so that a hundred inputs fit in half of the minute
SMALL_SCREEN = 500  # draws, in which an error of 0.1 in a probability stands out
BRIEF_SCREEN = 200  # draws, where only a gross fault is looked for
LEAST_SCREEN = 4  # draws, the fewest whose spread says anything
LONGEST_SCREEN = 3000  # draws, past which a larger k is the quicker way to the same fault
SCATTERED_ITEMS = 200  # times √n drawn items show a misplaced share of 0.1, however it is spread
POOLED_ITEMS = 1500  # drawn items show that share if it goes by position, weight or remainder
SCREENED_EPOCHS, BRIEF_EPOCHS = 48, 8  # a broken rule shows in a few, and a plain bias in dozens
SCREENED_PAIRS = 64  # items, up to which the n² pairs are cheap enough to test outside the core
WATCHED_CALLS = 16  # at a small input, so that rare branches are seen too
UNWATCHED_LINES = 100  # that a call is taken to run, where it cannot be watched: a usual count
STRAIGHT_LINES = 200  # more than these in one call mean a loop, which may be over the items
REFUSALS = 20  # calls with an invalid input, since a sampler may notice it only by chance
STEP_TIME = 1 / 20  # of `seconds` for one step outside the core, so a few hangs leave a verdict
CHUNK_CELLS = 1 << 21  # in the arrays made from one chunk of draws: some tens of megabytes
SUMMING_UP = 0.5  # seconds for an input's bound once the time is out, which is ample below n = 1e6

# Pace, for a sampler whose measured cost is too high for all of that. These are parts of `seconds`:
KEPT_BACK = 1 / 6  # from the screens, for a last one that overruns and for a suspicion
CORE_SCREENS = 1 / 20  # for the first draws of the core, which measure what the rest will take
FIRST_LOOK = 1 / 8  # in which faults are looked for, even if no pass can be had
LEAST_SLOT = 1 / 600  # for any screen, so that a hundred leave most of the time to spare
# and these are not:
ROUND = 0.8  # of the spare time for the inputs in hand, since they may suggest further ones
HEAD_START = 1 / 4  # of a round may go at once, so that importing and compiling thin nothing
ARREARS = 1 / 8  # of a round, by which it may fall behind before inputs are put off
USUALLY_NEEDED = 0.55  # of the draws that the checks foresee, since they allow for bad luck
QUICKER = 0.7  # times the cost so far, below which a sampler may still be warming up
HOPELESS = 1.5  # times the seconds left. No luck or warming up saves a core that takes so long.

# Workers that screen whole inputs.
INPUTS_OF_A_WORKER = 8  # at least, or it would take longer to start than to finish
WORKERS_SLOTS = 1 / 2  # of `seconds`, shared evenly, since they cannot know what the core will need
BORROWED = 1 / 10  # of what is left of that, if it is more than an even share
COMPARED_DRAWS = 3  # at each input, which show that a worker has the same sampler

# Following a suspicion, which is roughly the log odds of a fault.
SUSPICIOUS = 3.0  # earns more draws. Chance gives it on about one input in ten.
UNSUSPICIOUS = 2.0  # up to which real draws need only confirm a trace
LINGERING = 4.5  # earns the long chase, and is no pass if it outlasts that. Chance subsides sooner.
BRIEF_CHASE, CHASE = 3, 8  # times the planned draws: before and after looking at nearby inputs
LONG_CHASE, LONG_CHASE_DRAWS = 64, 30_000  # times those, or so many, convict an error of 0.02
STALE = 8  # times the draws at which a suspicion last rose. A fault would have fed it since.
CLIMBS = 2  # steps towards a larger error. Each about doubles it, and so quarters the draws.
SHARPER_INPUTS = 15  # in a run: three sets of neighbours, beyond which the suspicions are chance
# Saved draws cannot be added to until chance subsides, so they are doubted later.
SAVED_EVIDENCE = 6.0  # log evidence, which chance gives once in 400
SAVED_SUSPICION = 12.0  # far above that, since a normal approximation overshoots for rare counts

# Dividing `alpha`. Any division is sound, and a tenth of it costs only about an eighth more draws.
FURTHER_SHARE, SHRINKING_SHARE = 0.25, 0.1  # for inputs that a search adds, and for simpler ones
CORE_WEIGHT = 10  # a core input's part over another's, since it gets the most draws

# Searching.
CONSTANTS = 8  # numbers in the source that are tried, at some six inputs each
LARGEST_CONSTANT = 1 << 24  # where float32 stops counting. It takes seconds, and over 1 GB.
COUNTED_ADDITIONS = 1 << 18  # up to which a number is also tried as a count: about a second's worth
FULL_REPAIRS = 8  # declined inputs get every repair. After those, only repairs that have helped.
GROWN_ITEMS = 150_000  # are added to declined inputs in all, which reaches a usual warm-up

# Logs. How well an epoch is mixed is tested on a sample of the items. All else sees every one.
MIXED_ITEMS = 1 << 21  # drawn items in that sample, which take about a second
LEAST_MIXED = 256  # distinct items in it, however many epochs there are
FEW_EPOCHS = 40  # under a law. Unless they could pass, only some of their steps are tested,
ITEMS_OF_FEW_EPOCHS = 1 << 22  # with about so many items in all.

# Tokens. A call has many rows, and costs about as much as its logits.
ROWS_OF_A_CALL, LOGITS_OF_A_CALL = 512, 1 << 20  # at most, which is some tens of milliseconds
SCREENED_ROWS, LEAST_ROWS = 4096, 64  # which show a token of 1%, or a tail of 40%, that never comes
FIRST_ROWS = 256  # before the first look, so that a gross fault among many tokens is soon found
TOKENS_OF_AN_ATTEMPT = 20_000  # of shrinking, which cost as much as a small one

# Chosen words, which should add well under a tenth to a run.
DRAWS_OF_A_WORD, MOST_CHOSEN = 32, 256  # an input's draws for each such call, and the most calls
USUAL_CHOSEN = 64  # calls, as at a simpler input: a fault may need the other words to suit it
REBUILT_ITEMS, CHEAP_STEPS = 10_000, 1 << 20  # the most of each for building anew, if draws are few

# Outcomes.
STRATEGY_EXAMPLES, STRATEGY_INPUTS = 200, 48  # that are generated, and screened in a few seconds
PROBES = 64  # draws of the claim, enough to tell a few outcomes from one and from many
REFERENCE_DRAWS, CORE_REFERENCE_DRAWS = 100, 1000  # that a traced reference is first checked on
PAIRED_DRAWS = 5000  # of a known law, after which the outcomes' own counts show any fault sooner

# Loading real examples. The least of these ends it, so that cheap rows get a whole epoch.
REAL_EXAMPLES, REAL_BYTES, REAL_TIME = 1 << 16, 1 << 28, 1 / 20  # the last is of the time left
SCREENED_REAL = 0.01  # of those for an input outside the core, since a search has up to a hundred
REAL_RANKS = 8  # whose loaders are compared. Ranks run the same code.

# Tracing, which takes no more steps than the real draws do. A step is a line of Python.
TRACED_ITEMS = 20  # past which even batches of three have too many paths
CORE_PATHS, OTHER_PATHS = 3000, 400  # about as many as the input has screening draws, or a few more
STEPS_OF_A_DRAW, STEPS_OF_AN_EPOCH = 100, 1000  # that our own reading and checking of one takes
LEAST_TRACED_CORE = 500  # draws, at whose cost a core input may be traced even if it needs fewer
TRACED_SLOTS = 5  # times the time of a dear screen, since a trace tells far more
LEAST_TRACED_CALLS = 150  # which the replays of even a short trace take
CONFIRMING = 1 / 10  # of the draws foreseen for a pass, where a trace has given the law
UNEXPLORED = 1e-3  # of `allow`: the mass at which a trace ends, since it can no longer matter

# Shrinking, which should not take much longer than finding the failure did.
SHRINKS = 60  # simpler inputs, enough to halve 100,000 items down to two
SPARE_DRAWS = 2000  # that may be spent in vain, beyond as many as the run had made
FOR_A_HISTORY = 5  # times as many of both, since it has many more parts
FOR_A_STRATEGY = 3  # likewise, since Hypothesis takes small steps
CALLS_OF_AN_ATTEMPT, ITEMS_OF_AN_ATTEMPT = 1000, 200_000  # each costs as much as a small attempt
TRACED_DRAWS = 100  # real ones at a simpler input, until its trace is to be reported
