WRONG_ANSWERS = {
    "cell": {"all_three = 0.104": "clinic's cell"},
    "reorder": {"good_order = '(L,D)(S,B)(B,D)'": "links the other two"},
    "small": {"my_structure = '(S,B,L)(B,L,D)'": "Three sets"},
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
}
