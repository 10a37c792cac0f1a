"""Compiles or loads the kernels, so that no measurement pays for that."""

from dualhgcn_np import MultiplexGraph, Recommender
from dualhgcn_np.data.synthetic import generate_shop


def warm_up() -> None:
    shop = generate_shop(300, 200, 5000)
    for graph in (shop, MultiplexGraph.from_matrices({"buy": shop.pairs})):  # with times and without
        model = Recommender(target="buy", random_state=0).fit(graph)
        model.update(graph).recommend()
