import networkx as nx


def regular(degree, nodes, seed):
    return {tuple(sorted(edge)) for edge in nx.random_regular_graph(degree, nodes, seed).edges}


def tree(edges, seed):
    graph = nx.Graph((u, v, {"weight": weight}) for u, v, weight in edges)
    return {tuple(sorted(e)) for e in nx.random_spanning_tree(graph, "weight", seed=seed).edges}
