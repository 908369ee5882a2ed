from datetime import date

from tests.sets.answers.tools import DAY, WEEKDAYS, joined, with_vat, yes_no


def q01():
    return with_vat(350)


def q02():
    return 220 - 200


def q03():
    return date(2026, 6, 5) + 10 * DAY


def q04():
    paid = date(2026, 10, 2)
    return joined((paid - date(2026, 9, 28)).days, WEEKDAYS[paid.weekday()])


def q10():
    return yes_no(18 <= 25)


def q11():
    return yes_no(2 >= 6)


def q12():
    return 40 + 25 + 35


def q13():
    sales = {"Lille": 52_000, "Lyon": 87_000, "Brest": 61_000}
    return max(sales, key=sales.get)


def q14(clients):
    return [(len(clients),)]


def q15(factures):
    return [(name, sum(f.montant for f in factures if f.client == name)) for name in {f.client for f in factures}]
