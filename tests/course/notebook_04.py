WRONG_ANSWERS = {
    "tau": {"my_tau = 5 / 6": "six pairs"},
    "groups": {"groups = ['AB', 'C', 'DE']": "chains"},
    "ring": {"ring_spn = av.learn_spn(ring)": "Kendall"},
}

OTHER_ANSWERS = {
    "groups": ["groups = ['ED', 'CAB']"],
    "ring": ["ring_spn = av.learn_spn(ring, significance=0.999, random_state=0)"],
}

CLAIMS = {
    "clusters": [
        "stats.kendalltau(depth, flipper).statistic < 0",
        "all(stats.kendalltau(*group.to_numpy().T).statistic > 0 for _, group in sizes.groupby(cluster))",
    ],
    "learn-code": [
        "np.allclose(sorted(w for *_, w in av.to_networkx(small).edges(data='weight') if w and w < 1),"
        " sorted(np.bincount(cluster) / len(cluster)), atol=0.005)"
    ],
    "overfitting-code": ["fit['training rows'].is_monotonic_increasing and fit['test rows'].idxmin() == 6"],
}
