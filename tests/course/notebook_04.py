WRONG_ANSWERS = {
    "tau": {
        "my_tau = 5 / 6": "Subtract",
        "my_tau = stats.spearmanr([1, 2, 3, 4], [1, 3, 2, 4]).statistic": "Spearman",
        "my_tau = 5 - 1": "Divide",
        "my_tau = (1 - 5) / 6": "sign",
        "my_tau = (2 - 1) / 3": "neighbours",
    },
    "groups": {
        "groups = ['AB', 'C', 'DE']": "chains",
        "groups = ['AB', 'BC', 'DE']": "not the links",
        "groups = ['ABCDE']": "cut further",
        "groups = 'ABC, DE'": "a list",
    },
    "ring": {
        "ring_spn = av.learn_spn(ring)": "Kendall",
        "ring_spn = av.learn_spn(ring, test='chi-square', min_rows=300, random_state=0)": "Lower min_rows",
    },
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
