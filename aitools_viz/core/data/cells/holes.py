"""The words that people and programs write for a missing value."""

import re
from collections.abc import Collection

_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "?", "<NA>", "NULL", "\\N", *_ERRORS})
"""A hole in any column."""

BLANK = r"[-–—−.…_*/:?#]+|#\S+[!?]|#N[VBD]|#N/[AB-Z]|(?i:n[./ ]?[adrv]\.|n/[adr]|k\. ?a\.|null|nan|-nan|nat)"
"""A hole among numbers or dates, and then also among the labels of that file."""

PLACEHOLDER = BLANK + (
    r"|(?i:n\.?[adr]|none|nil|x+|missing|unknown|unk|blank|empty|error|undefined|tbd|no data|"
    r"not (?:available|applicable|known|recorded|measured)|[(\[<](?:blank|null|missing|empty|none)[)\]>])"
)
"""A hole among numbers or dates."""

_PLACEHOLDER = re.compile(PLACEHOLDER)
_REGIONS = (
    "AD AE AF AG AI AL AM AN AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT BV BW BY BZ "
    "CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH EL ER ES ET EU FI FJ FK FM "
    "FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE "
    "JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP "
    "MQ MR MS MT MU MV MW MX MY MZ NC NE NF NG NI NL NO NP NR NU NZ OC OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA "
    "RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR "
    "TT TV TW TZ UA UG UK UM US UY UZ VA VC VE VG VI VN VU WF WS XK YE YT ZA ZM ZW "
    "APAC APJ ASIA EMEA LATAM MEA MENA ROW"
)


def is_hole_word(cell: str) -> bool:
    """Whether a cell would be a hole among numbers."""
    return cell in MISSING or _PLACEHOLDER.fullmatch(cell) is not None


def hole_words(missing: Collection[str], not_missing: Collection[str]) -> frozenset[str]:
    """The usual words, with more and with fewer.

    >>> "-99.0" in hole_words(["-99"], [])
    True
    """
    words = MISSING.union(missing).difference(not_missing)
    # A code such as -99 is also written -99.0 in a column of fractions.
    codes = [word for word in missing if word in words and re.fullmatch("-?[0-9]+", word)]
    return words.union(code + mark + zeros for code in codes for mark in ".," for zeros in ("0", "00"))


def are_regions(labels: Collection[str]) -> bool:
    """Whether these are codes of countries or continents, among which NA is Namibia or North America.

    >>> are_regions(["ZA", "BW"]), are_regions(["NY", "CA"]), are_regions(["NO"])
    (True, False, False)
    """
    is_answer = set(labels) <= {"NO", "SI"}
    return not is_answer and sum(f" {label} " in f" {_REGIONS} " for label in labels) > 0.9 * len(labels)
