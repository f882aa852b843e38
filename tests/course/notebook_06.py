WRONG_ANSWERS = {
    "cell": {
        "all_three = 0.13 * 0.3": "twice",
        "all_three = 0.3 * 0.13 / (0.07 + 0.13)": "surgery ▷ town",
        "all_three = 0.13 * 0.3 / (0.05 + 0.3)": "breathless",
        "all_three = 0.104": "clinic",
        "all_three = 0.17 * 0.3 / 0.5": "right cells",
    },
    "reorder": {
        "good_order = '(L,D)(S,B)(B,D)'": "links the other two",
        "good_order = '(S,B,L,D)'": "changed the sets",
    },
    "small": {
        "my_structure = '(S,B,L)(B,L,D)'": "too much",
        "my_structure = '(S,B)(S,L)(B,D)'": "link is missing",
        "my_structure = '(B,L,D)(S,B)(S,L)'": "no new variable",
        "my_structure = '(S,B)(S,L)'": "left out",
    },
}

OTHER_ANSWERS = {"reorder": ["good_order = '(D,L)(D,B)(B,S)'"], "small": ["my_structure = '(S,L)(S,B)(D,B,L)'"]}

CLAIMS = {
    "compose": ["round(joint.to_series().iloc[-1], 9) == 0.104"],
    "rip-code": [
        "compare('(S,L)(S,B)(B,D)', '(B,D)(S,B)(S,L)', '(S,L)(B,D)(S,B)').kl.rank().tolist() == [1.5, 1.5, 3]"
    ],
    "questions-code": [
        "round(model.query('L', {'D': 'yes'})['yes'], 3) == 0.114",
        "pd.Series([model.query('L', given)['yes'] for given in"
        " [{}, {'D': 'yes', 'B': 'yes'}, {'D': 'yes'}, {'D': 'yes', 'B': 'no'}]]).is_monotonic_increasing",
    ],
    "order-code": [
        "[round(p.marginal('bronchitis').to_series()['yes'], 9) for p in [clinic >> town, joint]] == [0.6, 0.2]"
    ],
}
