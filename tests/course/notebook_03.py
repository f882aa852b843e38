WRONG_ANSWERS = {
    "truncate": {"factor = 0.5": "mass is left"},
    "season": {"winter_given_rain = 0.6": "Divide"},
    "mend": {"mended = rough": "dry branch"},
}

CLAIMS = {
    "evaluation-code": ["np.isclose(np.log(0.55 * in_summer + 0.45 * in_winter), weather.log_likelihood(day)[0])"],
    "query": ["weather.query('temperature', {'rain': 'yes'}).mean < weather.query('temperature').mean"],
    "refusal": ["np.allclose([values({'rain': 'no'}), av.network_polynomial(tangled)()], [1.4, 0.34])"],
}
