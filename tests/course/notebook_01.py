WRONG_ANSWERS = {
    "gini": {"node_gini = 0.46": "Square the shares"},
    "island": {"best_island = 'Dream'": "Try gain"},
    "stop": {"leaf_size = 2": "a few sizes"},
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
