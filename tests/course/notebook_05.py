WRONG_ANSWERS = {
    "leaves": {
        "p_gentoo = 0.4": "sizes alone",
        "p_gentoo = 6 / 7": "densities alone",
        "p_gentoo = 0.2": "Adelie",
        "p_gentoo = 0.4 * 0.0006": "Divide",
        "p_gentoo = 0.6 * 6 / (0.6 * 6 + 0.4)": "its own density",
    },
    "heavy": {
        "p_heavy = 1 - model.query('body_mass_g').cdf(5500)": "the species and the sex",
        "p_heavy = model.query('body_mass_g', {'species': 'Gentoo', 'sex': 'male'}).cdf(5500)": "at most",
        "p_heavy = 0.46": "in the table",
    },
    "swap": {
        "culprit = model.outliers(suspects)['score'].idxmax() + 1": "counted from 1",
        "culprit = model.outliers(suspects)['score'].idxmin()": "most ordinary",
        "culprit = model.outliers(suspects)['score'].max()": "idxmax",
        "culprit = model.outliers(X_test)['score'].idxmax()": "X_test",
    },
}

CLAIMS = {
    "expansion-code": ["expanded.is_consistent() and expanded.is_deterministic() and not expanded.is_decomposable()"],
    "missing-code": [
        "accuracy.loc[0].nunique() == 1 and (accuracy.iloc[1:].idxmax(axis=1) == 'generative forest').all()",
        "(lead := accuracy.iloc[:, 0] - accuracy.iloc[:, 1])[0.8] > lead[0.2]",
    ],
    "heavy-check": [
        "round(1 - model.query('body_mass_g', {'species': 'Gentoo', 'sex': 'male'}).cdf(5500), 2) == 0.26",
        "round((X.body_mass_g[(y == 'Gentoo') & (X.sex == 'male')] > 5500).mean(), 2) == 0.46",
    ],
    "query-code": ["abs(mass.mean - X.body_mass_g[X.flipper_length_mm.between(216, 224)].mean()) < 200"],
    "outliers-code": [
        "set(model.predict(odd)) == {'Gentoo'} and (model.outliers(odd)['score'] > 3).tolist() == [False, True, True]",
        "model.outliers(odd)['column'].tolist()[1:] == ['bill_depth_mm', 'body_mass_g']",
    ],
}
