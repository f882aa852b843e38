WRONG_ANSWERS = {
    "leaves": {"p_gentoo = 6 / 7": "its share"},
    "heavy": {"p_heavy = 1 - model.query('body_mass_g').cdf(5500)": "the species and the sex"},
    "swap": {"culprit = culprit + 1": "lowest"},
}

CLAIMS = {
    "expansion-code": ["expanded.is_consistent() and expanded.is_deterministic() and not expanded.is_decomposable()"],
    "missing-code": [
        "accuracy.loc[0].nunique() == 1 and (accuracy.iloc[1:].idxmax(axis=1) == 'generative forest').all()",
        "(lead := accuracy.iloc[:, 0] - accuracy.iloc[:, 1])[0.8] > lead[0.2]",
    ],
    "imputation-code": ["model_miss < mean_miss / 2"],
    "outliers-code": [
        "set(model.predict(odd)) == {'Gentoo'}",
        "odd_scores[1:].max() < np.quantile(real_scores, 0.05) < odd_scores[0]",
    ],
    "to-order-code": [
        "set(X.island[y == 'Chinstrap']) == {'Dream'}",
        "model.query('island', {'species': 'Chinstrap'})['Dream'] < 0.99",
    ],
    "heavy-check": [
        "round(1 - model.query('body_mass_g', {'species': 'Gentoo', 'sex': 'male'}).cdf(5500), 2) == 0.26",
        "round((X.body_mass_g[(y == 'Gentoo') & (X.sex == 'male')] > 5500).mean(), 2) == 0.46",
    ],
}
