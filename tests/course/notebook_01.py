WRONG_ANSWERS = {
    "gini": {
        "node_gini = 0.6**2 + 0.3**2 + 0.1**2": "are alike",
        "node_gini = 1 - 0.6": "misclassification",
        "node_gini = -sum(p * np.log2(p) for p in [0.6, 0.3, 0.1])": "entropy",
        "node_gini = 1 - (6 * 5 + 3 * 2) / (10 * 9)": "without replacement",
        "node_gini = 1 - (36 + 9 + 1)": "not the counts",
        "node_gini = 1 - 0.6**2 - 0.3**2": "miss a species",
    },
    "island": {
        "best_island = 'Dream'": "Chinstraps",
        "best_island = 'Torgersen'": "pure, but small",
        "best_island = 0.2": "not its gain",
    },
    "stop": {
        "leaf_size = 2": "this small",
        "leaf_size = 120": "this large",
        "leaf_size = 0.82": "whole number",
    },
}

CLAIMS = {
    "gain-by-hand": ["gain(X.sex == 'female') < 0.001 < gain(X.body_mass_g < 4000) < gain(X.flipper_length_mm < 207)"],
    "steps": ["np.isclose(grower.history[0].gain, gain(X.flipper_length_mm < 207))"],
    "explore-model": [
        "(forced := av.grow_tree(X, y, max_depth=3, random_state=0)).step(0, split=('island', ['Biscoe']))",
        "0 < forced.finish().score(X, y) - explorer.model.score(X, y) < 0.01",
    ],
    "kinds-code": [
        "[len(av.to_networkx(av.DecisionTree(split_family=f).fit(days, trade))) // 2"
        " for f in ['threshold', 'threshold-single', 'threshold-subset']] == [4, 3, 1]"
    ],
    "regions": [
        "av.DecisionTree(max_depth=2).fit(X_train, y_train).score(X_test, y_test) < model.score(X_test, y_test)",
        "model.score(X_test, y_test) < model.score(X_train, y_train) == 1",
    ],
    "noise": [
        "accuracy['training rows'].is_monotonic_increasing and accuracy['test rows'].idxmax() <= 3",
        "abs(accuracy['test rows'].iloc[-1] - 0.76) < 0.01",
    ],
    "stop-answer": ["round(mean_accuracy(10), 2) == 0.85"],
}
