"""Every stand-in of the tracer against the real function: type, shape, dtype, errors and law."""

import math
import operator
import random
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from batchproof.tracing import Tracer, Untraceable, stand_ins
from batchproof.tracing.reals import Real

TRACER = Tracer()
DRAWS = 300
FALSE_ALARM = 1e-15  # for each outcome, so under 1e-8 for a whole run of the deep profile
ROUNDING = 1e-12
CUT = 0.7  # a continuous draw is known by its side of this


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return error


def traced_law(outcome):
    def call(rng):
        rng.integers(1)  # a call without any randomness has no trace
        return (outcome(rng),)

    trace = TRACER.trace(call, {}, np.random.default_rng(0), 3000)
    assert trace.untraced < ROUNDING
    return {result: mass for (result,), mass in trace.masses.items()}


def assert_same_law(seen, expected, tolerance=ROUNDING):
    for outcome in seen.keys() | expected.keys():
        assert seen.get(outcome, 0) == pytest.approx(expected.get(outcome, 0), abs=tolerance)


def cells(value):
    """A hashable outcome of a random function."""
    if isinstance(value, TypeError):  # Python words these with the names of classes
        return TypeError
    if isinstance(value, Exception):
        return type(value), str(value)
    flat = np.ravel(value).tolist()
    return tuple(cell < CUT if isinstance(cell, float | Real) else cell for cell in flat)


def is_undecided(value):
    return any(isinstance(cell, Real) for cell in np.ravel(value))


def form(value):
    return type(value), np.shape(value), getattr(value, "dtype", None)


def compare(draw, real_source, exact_law=None):
    """`draw(rng)` under a trace, against `draw(real_source)` and against `exact_law(shape)`."""
    real = [attempt(draw, real_source) for _ in range(DRAWS)]
    forms = set()

    def outcome(rng):
        value = attempt(draw, rng)
        assert np.shape(value) == np.shape(real[0])
        if not is_undecided(value):  # every path is replayed with ordinary numbers
            forms.add(form(value))
        return cells(value)

    law = traced_law(outcome)
    assert forms == set(map(form, real))
    counts = Counter(map(cells, real))
    assert counts.keys() <= law.keys()
    tails = stats.binom(DRAWS, np.minimum(list(law.values()), 1))
    seen = np.array([counts[each] for each in law])
    assert np.minimum(tails.cdf(seen), tails.sf(seen - 1)).min() > FALSE_ALARM / 2
    if exact_law and not isinstance(real[0], Exception):
        assert_same_law(law, exact_law(np.shape(real[0])))


def independent(laws):
    """The law of the outcomes laid end to end."""
    joint = Counter()
    for parts in product(*(law.items() for law in laws)):
        joint[sum((outcome for outcome, _ in parts), ())] += math.prod(mass for _, mass in parts)
    return joint


def cellwise(law, shape, *parameters):
    columns = [np.broadcast_to(parameter, shape).ravel().tolist() for parameter in parameters]
    return independent([law(*cell) for cell in zip(*columns, strict=True)])


def sides(distribution):
    def law(location, scale):
        below = distribution.cdf(CUT, location, scale) if scale else float(location < CUT)
        return {(True,): below, (False,): 1 - below}

    return law


def uniform_law(shape, low=0.0, high=1.0, **_):
    return cellwise(sides(stats.uniform), shape, np.minimum(low, high), abs(np.subtract(high, low)))


def exponential_law(shape, scale=1.0, **_):
    return cellwise(sides(stats.expon), shape, 0, scale)


def gumbel_law(shape, loc=0.0, scale=1.0, **_):
    return cellwise(sides(stats.gumbel_r), shape, loc, scale)


def integers_law(shape, low, high=None, endpoint=False, **_):
    def law(start, stop):
        values = range(int(start), int(stop) + endpoint)
        return {(value,): 1 / len(values) for value in values}

    return cellwise(law, shape, 0, low) if high is None else cellwise(law, shape, low, high)


def binomial_law(shape, n, p, **_):
    def law(trials, chance):
        return {(heads,): stats.binom.pmf(heads, trials, chance) for heads in range(trials + 1)}

    return cellwise(law, shape, n, p)


def multinomial_law(shape, n, pvals, **_):
    chances = [*pvals[:-1], 1 - sum(pvals[:-1])]
    rows = [row for row in product(range(n + 1), repeat=len(pvals)) if sum(row) == n]
    law = {row: stats.multinomial.pmf(row, n, chances) for row in rows}
    return independent([law] * math.prod(shape[:-1]))


def choice_law(shape, a, size=None, replace=True, p=None):
    items = np.arange(a) if np.ndim(a) == 0 else np.asarray(a)
    law = Counter()
    for picked in product(range(len(items)), repeat=1 if size is None else int(np.prod(size))):
        weights = np.ones(len(items)) if p is None else np.array(p, dtype=float)
        mass = 1.0
        for index in picked:
            mass *= weights[index] / weights.sum()
            if not replace:
                weights[index] = 0
        law[cells(items[list(picked)])] += mass
    return law


def orders_law(shape, x):
    items = np.arange(x) if np.ndim(x) == 0 else np.asarray(x)
    orders = [cells(items[list(order)]) for order in permutations(range(len(items)))]
    return {order: count / len(orders) for order, count in Counter(orders).items()}


def one_of(*values):
    return st.sampled_from(values)


def keywords(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


sizes = one_of(None, 2, 0, 1, (), (2,), (1, 2), (2, 0), np.int64(2), -1, 1.5)
floats = one_of(0.5, 2, 0, -1.0, np.float32(0.25), [0.5, 3], [[1.5]], np.array(2.0), "x")
bounds = one_of(3, 1, 0, -2, 4.0, np.uint8(2), True, np.array(2), None)
chances = one_of(0.3, 0, 1, [0.2, 0.9], np.float32(0.5), -0.1, 1.5, math.nan)
vectors = one_of(
    [0.2, 0.3, 0.5], np.float32([0.5, 0, 0.5]), (1, 0, 0), [0.1, 0.2, 0.3], [1.0], [2, -1, 0], []
)
sequences = one_of([5, 6, 6], np.int8([1, 2, 3]), np.arange(6).reshape(3, 2), list("abc"), [], [7])
pools = sequences | one_of(3, np.int64(3), np.uint8(3), 1, 0, -1, 2.5, range(3), (1, 2, 3), None)
dtypes = one_of(int, np.int64, np.int8, np.uint16, "int32", bool, float)
doubles = one_of(np.float64, float, "d", int)

COMMON = {
    "binomial": (
        keywords({"n": one_of(2, 0, 3, [1, 2], -1), "p": chances}, size=sizes),
        binomial_law,
    ),
    "choice": (
        keywords({"a": pools}, size=sizes, replace=st.booleans(), p=st.none() | vectors),
        choice_law,
    ),
    "exponential": (keywords(scale=floats, size=sizes), exponential_law),
    "gumbel": (keywords(loc=floats, scale=floats, size=sizes), gumbel_law),
    "multinomial": (
        keywords({"n": one_of(2, 0, 1, -1), "pvals": vectors.filter(len)}, size=sizes),
        multinomial_law,
    ),
    "permutation": (keywords({"x": pools}), orders_law),
    "random": (keywords(size=sizes, dtype=doubles), uniform_law),
    "shuffle": (keywords({"x": sequences}), orders_law),
    "standard_exponential": (keywords(size=sizes, dtype=doubles), exponential_law),
    "uniform": (keywords(low=floats, high=floats, size=sizes), uniform_law),
}
# NumPy accepts bounds that do not fit the size, and a trace does not follow it there.
INTEGERS = keywords(
    {"low": bounds}, high=bounds, size=sizes, dtype=dtypes, endpoint=st.booleans()
) | keywords({"low": one_of([2, 3], [-1, 0])}, high=bounds, size=one_of(None, 2, (1, 2), 3))
GENERATOR = COMMON | {"integers": (INTEGERS, integers_law)}
LEGACY = COMMON | {
    "rand": (keywords(shape=st.lists(one_of(2, 1, 0, -1, 1.5), max_size=2)), None),
    "randint": (INTEGERS, integers_law),
    "random_sample": (keywords(size=sizes), uniform_law),
}


def invoke(owner, name, options):
    if name == "rand":
        return owner.rand(*options.get("shape", ()))
    if name == "shuffle":
        deck = options["x"].copy()
        assert owner.shuffle(deck) is None
        return deck
    if name == "permutation":
        return owner.permutation(options["x"])
    return getattr(owner, name)(**options)


def test_no_stand_in_is_left_out():
    assert GENERATOR.keys() == stand_ins.GENERATOR_LAWS.keys()
    assert LEGACY.keys() == stand_ins.LEGACY_LAWS.keys()


@pytest.mark.parametrize("name", GENERATOR)
@given(data=st.data())
def test_a_method_of_the_generator(name, data):
    arguments, law = GENERATOR[name]
    options = data.draw(arguments)
    compare(
        lambda rng: invoke(rng, name, options),
        np.random.default_rng(0),
        lambda shape: law(shape, **options),
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", LEGACY)
@given(data=st.data())
def test_a_global_function_of_numpy(name, data):
    arguments, law = LEGACY[name]
    options = data.draw(arguments)
    compare(
        lambda _: invoke(np.random, name, options),  # Hypothesis seeds the global generators
        None,
        uniform_law if name == "rand" else lambda shape: law(shape, **options),
    )


def shuffled(deck):
    deck = deck[:]
    random.shuffle(deck)
    return deck


whole = one_of(3, 1, 0, -2, 5, "x")
decks = one_of([5, 6, 6], range(3), (1, 2), [], 3)
PYTHON = {
    "random": (st.just(()) | st.tuples(whole), lambda *extra: random.random(*extra)),
    "uniform": (st.tuples(whole, whole), random.uniform),
    "expovariate": (st.tuples(one_of(2, 0.5, -1.0, math.inf, "x")), random.expovariate),
    "randrange": (st.lists(whole, min_size=1, max_size=3), random.randrange),
    "randint": (st.tuples(whole, whole), random.randint),
    "choice": (st.tuples(decks), random.choice),
    "sample": (st.tuples(decks, whole), random.sample),
    "shuffle": (st.tuples(one_of([5, 6, 6], [1], [], 3)), shuffled),
    "choices": (
        st.tuples(decks, st.none() | vectors, one_of(2, 0, 1)),
        lambda deck, weights, k: random.choices(deck, weights, k=k),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PYTHON)
@given(data=st.data())
def test_a_function_of_python(name, data):
    arguments, function = PYTHON[name]
    drawn = data.draw(arguments)
    compare(lambda _: function(*drawn), None)


# Each is an event of one uniform number, with its probability. All must have a trace.
EVENTS = {
    "+": (lambda u: 1 + (u + 2) < 3.3, 0.3),
    "-": (lambda u: 1 - (u - np.uint8(2)) <= 2.3, 0.3),
    "*": (lambda u: -2 * (u * 3) > -1.8, 0.3),
    "/": (lambda u: 3 / (u / 2) >= 20, 0.3),
    "/ 0": (lambda u: (np.array([u - 0.3]) / np.zeros(1))[0] < 0, 0.3),
    "**": (lambda u: (2 * u) ** -2 > 1, 0.5),
    "** inf": (lambda u: (4 * u - 2) ** math.inf < 1, 0.5),
    "abs": (lambda u: abs(+u - 0.2) < 0.3, 0.5),
    "//": (lambda u: u // -0.3 == -4, 0.1),
    "%": (lambda u: u % 0.4 < 0.1, 0.3),
    "divmod": (lambda u: divmod(u, 0.4) < (1, -1), 0.4),
    "int": (lambda u: int(4 * u - 2) == 0, 0.5),
    "round": (lambda u: round(2 * u) == 1, 0.5),
    "floor": (lambda u: math.floor(2.5 * u) == 2, 0.2),
    "ceil": (lambda u: math.ceil(2.5 * u) == 3, 0.2),
    "trunc": (lambda u: math.trunc(-2.5 * u) == -2, 0.2),
    "log": (lambda u: math.log(2 * u + 1e-20) < -1, math.exp(-1) / 2),
    "log1p": (lambda u: math.log1p(-u) < -1, math.exp(-1)),
    "exp": (lambda u: math.exp(2 * math.log(u)) < 0.09, 0.3),
    "sqrt": (lambda u: math.sqrt(1 - u) < 0.5, 0.25),
    "pow": (lambda u: math.pow(u, 3) < 0.027, 0.3),
    "itself, <=": (lambda u: u <= u and u >= u and u == u, 1),
    "itself, <": (lambda u: u < u or u > u or u != u, 0),
    "its double": (lambda u: u + u - 0.3 < u, 0.3),
    "nan": (lambda u: u < math.nan or u >= math.nan or u == math.nan, 0),
}


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize(("event", "probability"), EVENTS.values(), ids=EVENTS)
def test_an_operation_on_an_undecided_number(event, probability):
    law = traced_law(lambda rng: bool(event(rng.random())))
    assert_same_law(law, {True: probability, False: 1 - probability})


constants = one_of(0.3, 2, -1.5, 1, -1, 0, np.float64(0.5), math.inf, -math.inf, math.nan, None)
ARITHMETIC = ["add", "sub", "mul", "truediv", "pow", "floordiv", "mod"]
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]


def binary(names):
    """A constant on the right, a constant on the left, or the first number on the right."""
    return st.tuples(st.sampled_from(names), one_of("right", "left", "first"), constants)


def unary(*names):
    return st.tuples(st.sampled_from(names), st.just("none"), st.none())


OWNERS = {"": operator, "math": math, "np": np}
middle_steps = (
    binary([*ARITHMETIC, "math.pow", "math.log"])
    | unary("neg", "abs", "math.log", "math.log1p", "math.exp", "math.sqrt")
    | unary("np.log", "np.log1p", "np.exp", "np.sqrt")
)
last_steps = binary(COMPARISONS) | unary("math.floor", "math.ceil", "math.trunc", "truth")


def evaluate(steps, first):
    value = first
    for address, side, constant in steps:
        owner, _, name = address.rpartition(".")
        operands = {
            "none": [value],
            "right": [value, constant],
            "left": [constant, value],
            "first": [value, first],
        }
        value = getattr(OWNERS[owner], name)(*operands[side])
    return int(value)


@pytest.mark.slow
@settings(max_examples=10 * settings.default.max_examples)
@given(st.lists(middle_steps, max_size=3), last_steps)
def test_a_formula_has_its_real_law_or_no_trace(steps, last):
    def outcome(u):
        with np.errstate(all="ignore"):
            value = attempt(evaluate, [*steps, last], u)
        return "error" if isinstance(value, Exception) else value

    try:
        law = traced_law(lambda rng: outcome(rng.random()))
    except Untraceable:
        return
    points = 1000
    grid = [outcome((place + 0.5) / points) for place in range(points)]
    # The grid misplaces at most one cell wherever the outcome changes, and one at each end.
    changes = sum(map(operator.ne, grid, grid[1:], strict=False))
    expected = {value: count / points for value, count in Counter(grid).items()}
    assert_same_law(law, expected, tolerance=(changes + 2) / points)


KEYS = {
    "exponential": lambda rng, weights: rng.exponential(size=3) / weights,
    "gumbel": lambda rng, weights: -np.log(weights) - rng.gumbel(size=3),
    "flipped": lambda rng, weights: -np.log1p(-rng.random(3)) / weights,
}


@pytest.mark.slow
@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
@given(st.lists(one_of(1, 2, 0.3, 1e-10, 1.02e-10, 1e300), min_size=3, max_size=3))
def test_racing_keys_come_in_the_order_of_successive_draws(keys, weights):
    def call(rng):
        return tuple(np.argsort(keys(rng, np.array(weights, dtype=float))).tolist())

    trace = TRACER.trace(call, {}, np.random.default_rng(0), 3000)
    expected = {
        (a, b, c): weights[a] / sum(weights) * (weights[b] / (weights[b] + weights[c]))
        for a, b, c in permutations(range(3))
    }
    assert trace.untraced < 1e-6
    assert_same_law(trace.masses, expected, tolerance=trace.untraced + ROUNDING)


@given(st.floats(-1.5, 1.5), st.floats(0.1, 3))
def test_two_uniform_keys_are_ordered_by_their_overlap(low, width):
    law = traced_law(lambda rng: rng.random() < rng.uniform(low, low + width))
    below = stats.trapezoid(
        min(1, width) / (1 + width), max(1, width) / (1 + width), -low - width, 1 + width
    ).cdf(0)
    assert_same_law(law, {True: below, False: 1 - below})
