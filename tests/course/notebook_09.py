WRONG_ANSWERS = {
    "gain": {
        "split_gain = 6.8": "is left",
        "split_gain = 30.8 - (2 / 3 + 16) / 2": "Weigh the sides",
        "split_gain = 30.8 - 2 / 3 - 16": "its share of the rows",
        "split_gain = gain(pd.Series([1, 2, 3, 8, 16]), np.arange(5) < 2)": "variance of all five",
        "split_gain = 38.5 - 0.6 * 1 - 0.4 * 32": "ddof=0",
        "split_gain = 154 - 2 - 32": "sum of squares",
    },
    "link": {
        "link_alpha = 0.25 * 1.2 / 4": "three leaves, not four",
        "link_alpha = 1.2 / 3": "a quarter",
        "link_alpha = 0.25 * 1.2": "3 leaves saved",
    },
    "interval": {
        "interval = forest.predict_distribution(at_eight, 'y').quantile([0.2, 0.8])[0]": "holds 60%",
        "interval = forest_band(at_eight)": "the 90% interval",
        "interval = forest.predict(at_eight)": "two quantiles",
    },
}

OTHER_ANSWERS = {
    "gain": ["split_gain = 24"],
    "interval": [
        "interval = tuple(forest.predict_distribution(at_eight, 'y').quantile(q).round(2) for q in [0.1, 0.9])"
    ],
}

CLAIMS = {
    "gain-by-hand": ["first.condition == f'x < {best}' and np.isclose(first.gain, gains.max())"],
    "stairs": [
        "np.allclose(np.unique(trees[1].predict(grid)), y.groupby(X.x >= best).mean())",
        "rmse(trees[None].predict(X), y) < rmse(wave(X.x), y) / 2",
        "np.argmin([rmse(tree.predict(X_test), y_test) for tree in trees.values()]) == 1",
    ],
    "path": [
        "np.isclose(path.ccp_alphas[-1], first.gain)",
        "np.argmin([rmse(tree.predict(X_test), y_test) for tree in pruned]) == 1",
    ],
    "validation": [
        "training.is_monotonic_increasing and min(validated.iloc[[0, -1]]) > limit",
        "chosen.get_n_leaves() < trees[4].get_n_leaves() / 2",
        "abs(rmse(chosen.predict(X_test), y_test) - rmse(trees[4].predict(X_test), y_test)) < 0.02",
        "rmse(chosen.predict(X_test), y_test) < rmse(whole.predict(X_test), y_test) - 0.05",
    ],
    "coverage": [
        "(fixed := coverage.loc['fixed width'])['all'] > 0.9 and fixed['left'] > 0.98 and fixed['right'] < 0.87",
        "coverage.loc['forest'].between(0.88, 0.95).all()",
        "pd.Series(np.subtract(*ends['forest'])).abs().groupby(third).mean().is_monotonic_increasing",
    ],
    "beyond": [
        "low[1] < wave(grid.x).min() and wave(grid.x).max() < high[1] and high[0] - low[0] < 1.5",
        "np.allclose([low[2], high[2]], [low[3], high[3]]) and wave(20) > high[3] + 2",
    ],
}
