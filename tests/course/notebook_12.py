WRONG_ANSWERS = {
    "credit": {
        "fever = 0.2 - 0.1": "comes first",
        "fever = 0.9 - 0.4": "comes last",
        "fever = 0.1 + 0.5": "not their sum",
        "fever = (0.9 - 0.1) / 2": "Half of the whole move",
        "fever = 30": "percentage points",
    },
    "question": {
        "best_question = model.ask_next('bronchitis', {}).idxmax()": "know that already",
        "best_question = 'bad_xray'": "about cancer",
    },
    "count": {
        "share = (matches & is_yes.cancer).mean()": "all 5,000",
        "share = (matches & is_yes.cancer).sum() / is_yes.cancer.sum()": "Reversed",
        "share = is_yes.cancer[is_yes.smoker & is_yes.breathless].mean()": "with bronchitis too",
        "share = is_yes.cancer[is_yes.breathless & ~is_yes.bronchitis].mean()": "non-smokers too",
    },
}

CLAIMS = {
    "orders-code": [
        "moves.smoker.round().iloc[[0, 2]].tolist() == [5, 14]",
        "np.allclose(moves.sum(axis=1), 100 * (p_cancer(patient) - p_cancer({})))",
    ],
    "explain": [
        "np.allclose(100 * why.contributions['yes'][moves.columns], moves.mean())",
        "why.contributions['yes'].idxmax() == 'bad_xray' and why.posterior['yes'] > 0.5",
    ],
    "away-code": [
        "abs(p_cancer({'tuberculosis': 'yes'}) - p_cancer({})) < 0.04 and away.posterior['yes'] < 0.1",
        "away.contributions.loc['tuberculosis', 'yes'] < -0.2",
    ],
    "causes-code": [
        "np.allclose(fingers.posterior, stained.query('cancer', {'smoker': 'yes'}))",
        "1 / 3 < fingers.contributions.loc['yellow_fingers', 'yes'] / fingers.contributions['yes'].sum() < 1 / 2",
    ],
    "asking-code": [
        "bits.index[-1] == 'bad_xray' and np.isclose(bits.iloc[-1, 0], doubt({}) - doubt_left)",
        "round(bits.loc['smoker'].iloc[1] / bits.loc['smoker'].iloc[0]) == 4 and doubt({'bad_xray': 'no'}) < 0.01",
    ],
    "likeliest-code": [
        "0.5 < model.query('smoker', known)['yes'] < 0.55 and set(story.drop('bad_xray')) == {'no'}",
        "patients.merge(pd.DataFrame([known])).value_counts().idxmax() == tuple(story[patients.columns])",
        "rows.probability.iloc[0] < rows.probability.iloc[1] < 0.5",
    ],
    "table-code": [
        "checks.ours.between(checks.low, checks.high).all() and checks.naive.iloc[-1] > 0.5",
        "checks.naive.between(checks.low, checks.high).tolist() == [True, False, False, False]",
    ],
    "question-solution": ["model.ask_next('bronchitis', {'breathless': 'yes'}).idxmax() == 'smoker'"],
    "count-solution": [
        "(asked := {'smoker': 'yes', 'breathless': 'yes', 'bronchitis': 'no'})",
        "abs((counted := is_yes.cancer[matches].mean()) - p_cancer(asked)) < 0.03",
        "naive.query('cancer', asked)['yes'] < counted / 2 and is_yes.bronchitis[is_yes.breathless].mean() > 0.8",
    ],
}
