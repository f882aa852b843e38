"""What a column's name says about its cells, where the cells alone could mean two things."""

import re
from collections.abc import Hashable


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


BIRTH = _set("birth birthday birthdate born dob geburtsdatum geboortedatum geboren naissance nacimiento nascita")
DATE = BIRTH | _set("date dates dated datetime timestamp datum fecha dato dt deadline дата 日期 日付")
EVENT = _set("seen visit start end created updated modified due when day joined admitted discharged shipped expiry")
CODE = _set("id code codes version section chapter item sku icd dx diag diagnosis part ref well plate lot batch label")
QUANTITY = _set(
    "age amount area cost count days depth distance dose duration height income length mass mean num number price "
    "quantity rate ratio salary score since size speed sum temp temperature total value volume weight width"
)
NAME = _set(
    "name names surname firstname lastname fullname username naam nom nombre nome vorname nachname имя фио 姓名 氏名"
)
PERSON = _set(
    "first last full given family middle person patient customer client student pupil employee member user author "
    "owner participant respondent passenger applicant player doctor teacher contact subject child email mail e who"
)
_AXIS = QUANTITY - {"num", "number"} | _set("time day week month year hour minute second step epoch period level rank")


def words_of(name: Hashable) -> list[str]:
    """The words of a name, in lower case.

    >>> words_of("visitDate_2"), words_of("MouseID")
    (['visit', 'date'], ['mouse', 'id'])
    """
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def speaks_of(name: Hashable, words: frozenset[str]) -> bool:
    return not words.isdisjoint(words_of(name))


def is_axis_name(name: Hashable) -> bool:
    """Whether 1, 2, 3, … under this name is a measurement, and not the number of the row.

    >>> [is_axis_name(name) for name in ("day", "x", "x0", "case number")]
    [True, True, False, False]
    """
    return speaks_of(name, _AXIS) or re.fullmatch("[a-hj-mo-z]", str(name)) is not None


def is_date_name(name: Hashable) -> bool:
    """Whether numbers under this name may be dates.

    >>> [is_date_name(name) for name in ("visit_date", "created at", "Lieferdatum", "sales to date", "birth weight")]
    [True, True, True, False, False]
    """
    words = words_of(name)
    if not words or words[-2:] == ["to", "date"] or speaks_of(name, QUANTITY | CODE):
        return False
    is_event = len(words) > 1 and words[-1] in ("at", "on") and words[-2].endswith("ed")
    is_joined = words[-1].endswith(("date", "datum")) and not words[-1].endswith(("update", "candidate", "mandate"))
    return is_event or is_joined or words[-1] in DATE or words[0] in DATE - BIRTH
