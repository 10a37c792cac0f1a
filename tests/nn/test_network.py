import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dualhgcn_np.embedding.checking import learner_problem
from dualhgcn_np.embedding.paper.learner import PaperLearner
from dualhgcn_np.embedding.recipes import resolve
from dualhgcn_np.gradcheck import assert_gradients, in_place
from dualhgcn_np.kernels.threads import thread_limit, workers
from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.nn.adam import Adam
from dualhgcn_np.nn.autoencoder import TiedAutoencoder
from dualhgcn_np.nn.hypergraphs import DualHypergraphs
from dualhgcn_np.nn.messages import Messages
from dualhgcn_np.nn.network import Network
from tests import oracle
from tests.graphs import awkward_graph, from_dense, graphs

CHOICES = {
    "conv": ["sym", "asym"],
    "intra": [False, True],
    "inter": [False, True],
    "base": ["merged", "union"],
    "layers": [1, 2, 3],
}
EVERY_NETWORK = [dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())]
networks = st.sampled_from(EVERY_NETWORK)


def label(options):
    return "-".join(map(str, options.values()))


def randomize(values):
    """With zero biases, isolated nodes would sit exactly on ReLU's kink."""
    rng = np.random.default_rng(1)
    for array in values.values():
        array[...] = rng.normal(size=array.shape) / (2 * len(array) ** 0.5)


def learner_on(graph, **options):
    settings = resolve(
        {"preset": "paper", "dtype": "float64", "dim": 4, "init": "svd", "dropout": 0.3} | options
    )
    learner = PaperLearner(graph, settings, seed=0)
    randomize(learner.network.value)
    return learner


@pytest.mark.parametrize("options", EVERY_NETWORK, ids=label)
def test_every_gradient_matches_finite_differences(options):
    learner = learner_on(awkward_graph(), positive_weight=0.3, **options)
    assert_gradients(*learner_problem(learner, seed=5))


@pytest.mark.parametrize(("density", "has_twins"), [(0.04, True), (0.5, False)])
def test_gradients_hold_over_several_chunks_and_vectors(density, has_twins):
    graph = from_dense(np.random.default_rng(0).random((2, 600, 30)) < density)
    learner = learner_on(graph, dim=40, negative_power=0.75)
    assert learner.network.last.messages.layout.has_twins == has_twins
    values, gradients = (
        {name: array for name, array in arrays.items() if "users" in name and "type" not in name}
        for arrays in learner.named()
    )
    assert_gradients(*in_place(values, gradients, lambda: learner.loss_and_gradient(5)))


@pytest.mark.parametrize("options", EVERY_NETWORK[1::6], ids=label)
def test_twins_that_share_messages_change_nothing(options):
    graph = from_dense(np.random.default_rng(0).random((3, 150, 700)) < 0.003)
    shared, apart = (learner_on(graph, **options) for _ in range(2))
    for layer in apart.network.layers:
        layer.messages = Messages(apart.hypergraphs, options["conv"], options["inter"], 4, np.float64)
    apart.network.layers[0].receive(padded_copy(apart.features))
    assert len(shared.network.last.received) < 0.8 * len(apart.network.last.received)
    assert_allclose(shared.loss_and_gradient(1), apart.loss_and_gradient(1), rtol=1e-12)
    assert_allclose(shared.parameters.state[1], apart.parameters.state[1], atol=1e-12)


def test_any_thread_count_gives_the_same_bits():
    graph, gradients = from_dense(np.random.default_rng(0).random((2, 900, 1500)) < 0.002), []
    for threads in (1, None):
        with thread_limit(threads):
            learner = learner_on(graph)
            gradients.append((learner.loss_and_gradient(1), learner.parameters.state[1].tobytes()))
    assert gradients[0] == gradients[1]


@given(graphs())
def test_autoencoder_has_the_dense_loss_and_its_gradient(graph):
    autoencoder = TiedAutoencoder(graph.pairs, 3, np.float64, np.random.default_rng(0))
    value, a = autoencoder.parameters.value, graph.pairs.toarray()
    randomize(value)
    rebuilt = np.tanh(a @ value["W"] + value["b"]) @ value["W"].T + value["c"]
    assert_allclose(autoencoder.loss_and_gradient(), np.square(a - rebuilt).sum() / a.sum(), rtol=1e-12)
    assert_gradients(*in_place(value, autoencoder.parameters.gradient, autoencoder.loss_and_gradient))


@given(graphs(), networks, st.sampled_from([1, 5, 33]))
def test_forward_matches_the_dense_equations(graph, options, dim):
    learner = learner_on(graph, dim=dim, **options)
    x = oracle.unstacked(learner.hypergraphs, learner.features, fill=7.0)  # idle rows must not matter
    operators = oracle.operators(graph, options["conv"], options["base"])
    expected = oracle.embed(
        operators, x, learner.network.value, *(options[n] for n in ("layers", "intra", "inter"))
    )
    assert_allclose(np.vstack(learner.embeddings()), np.vstack(expected), atol=1e-11)


@given(graphs(), networks, st.integers(0, 99))
def test_relabelling_the_nodes_permutes_the_output(graph, options, seed):
    rng, sizes = np.random.default_rng(seed), graph.pairs.shape
    inputs = [rng.normal(size=(size, 4)) for size in sizes]

    def embed(users, items):
        relabelled = from_dense([matrix.toarray()[users][:, items] for matrix in graph.matrices])
        hypergraphs = DualHypergraphs(relabelled.pairs, relabelled.matrices, options["base"])
        sides = inputs[0][users], inputs[1][items]
        features = np.vstack([sides[g % 2][members] for g, members in enumerate(hypergraphs.members)])
        others = {name: value for name, value in options.items() if name != "base"}
        network = Network(hypergraphs, features, dtype=np.float64, **others)
        randomize(network.value)
        return network.forward()

    users, items = map(rng.permutation, sizes)
    plain = embed(*map(np.arange, sizes))
    assert_allclose(embed(users, items), plain[np.r_[users, sizes[0] + items]], atol=1e-11)


def dropout_masks(graph, options, key):
    """The masks of `key`, read off a twin network whose every unit is 1 before dropout."""
    twin = learner_on(graph, **options)
    for name, array in twin.network.value.items():
        array[...] = name.endswith(".b")
    twin.network.forward(twin.dropout, key)
    return [oracle.unstacked(twin.hypergraphs, layer.out[:, :4]) for layer in twin.network.inner]


@pytest.mark.parametrize("options", EVERY_NETWORK[1::4] + EVERY_NETWORK[-2:], ids=label)
def test_loss_gradients_and_ten_adam_steps_match_pytorch(options):
    torch = pytest.importorskip("torch")

    def tensors(nested):
        return torch.tensor(nested) if isinstance(nested, np.ndarray) else [tensors(part) for part in nested]

    graph = awkward_graph()
    learner = learner_on(graph, positive_weight=0.3, **options)
    network, sampler = learner.network, learner.loss.sampler
    p = {name: torch.tensor(array, requires_grad=True) for name, array in network.value.items()}
    ours, theirs = Adam(learner.parameters, 0.01, 5e-4), torch.optim.Adam(p.values(), 0.01, weight_decay=5e-4)
    operators = tensors(oracle.operators(graph, options["conv"], options["base"]))
    x = tensors(oracle.unstacked(learner.hypergraphs, learner.features))
    users, items = graph.pairs.nonzero()
    for key in range(10):
        loss = learner.loss_and_gradient(key)
        masks = tensors(dropout_masks(graph, options, key))
        z = torch.cat(
            oracle.embed(operators, x, p, options["layers"], options["intra"], options["inter"], masks)
        )
        scores, anchors = z @ z.T, np.repeat(np.arange(len(z)), np.diff(sampler.indptr))
        expected = -0.3 * torch.sigmoid(scores[users, graph.n_users + items]).log().mean()
        expected = expected - 0.7 * torch.sigmoid(-scores[anchors, sampler.indices]).log().mean()
        theirs.zero_grad()
        expected.backward()
        assert_allclose(loss, expected.item(), rtol=1e-9)
        for name, tensor in p.items():
            assert_allclose(network.gradient[name], tensor.grad, rtol=1e-9, atol=1e-12, err_msg=name)
        ours.step()
        theirs.step()
    for name, tensor in p.items():
        assert_allclose(network.value[name], tensor.detach(), rtol=0, atol=1e-9, err_msg=name)


def test_dropout_keeps_the_mean_and_changes_with_the_key():
    graph = from_dense(np.random.default_rng(0).random((1, 3000, 2000)) < 0.002)
    first, second = (dropout_masks(graph, {}, key)[0][0][0] for key in (1, 2))
    assert_allclose(np.unique(first), [0, 1 / 0.7])
    assert abs(first.mean() - 1) < 0.02
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.03
    assert abs(np.corrcoef(first.T) - np.eye(4)).max() < 0.06


def test_float32_follows_float64():
    graph = from_dense(np.random.default_rng(0).random((2, 60, 50)) < 0.1)
    exact, fast = (learner_on(graph, dtype=dtype) for dtype in ("float64", "float32"))
    fast.network.layers[0].receive(padded_copy(exact.features, np.float32))
    assert_allclose(fast.loss_and_gradient(3), exact.loss_and_gradient(3), rtol=1e-5)
    assert_allclose(fast.parameters.state[1], exact.parameters.state[1], atol=1e-5)


def test_a_later_change_of_the_environment_leaves_scratch_for_every_thread(shop, monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    network = PaperLearner(shop, resolve({"preset": "paper"}), 0).network
    assert all(len(layer._scratch) == len(layer._queues) == workers() for layer in network.layers)
