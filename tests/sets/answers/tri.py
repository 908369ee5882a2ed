"""The tickets whose label follows from figures once the facts are read."""

from bisect import bisect_right
from datetime import date, timedelta
from itertools import groupby

from tests.sets.answers.tools import dec, joined, without_vat

PRIORITIES = ["BASSE", "NORMALE", "HAUTE", "CRITIQUE"]


def tri_03(own_outage=False, days_late=14 - 4, disputed=114):
    rules = {"TECHNIQUE": own_outage, "LIVRAISON": days_late > 10, "FACTURATION": without_vat(disputed) > 100}
    return next((service for service, applies in rules.items() if applies), "COMMERCIAL")


def tri_04(days_since_receipt=9 - 7, replaced=True, paid_twice=True):
    if replaced:
        return "FACTURATION" if paid_twice else "COMMERCIAL"
    return "LIVRAISON" if days_since_receipt <= 3 else "TECHNIQUE"


def tri_05():
    present = 64 - 64 // 4
    return PRIORITIES[bisect_right([1, 10, 50], present - present * 3 // 4 - 3)]


def tri_07(broken_down=False, reminders=1):
    today = date(2027, 8, 3)
    gold, site_closed = today <= date(2027, 7, 31), date(2027, 8, 1) <= today <= date(2027, 8, 15)
    return PRIORITIES[(2 if broken_down else 1) + gold + (reminders >= 2) - site_closed]


def tri_08():
    too_warm = [dec(shown) - dec(0.5) > 4 for shown in (4.3, 4.7, 4.5, 4.8, 5.1, 4.6, 4.4, 4.9, 3.8)]
    return PRIORITIES[bisect_right([1, 3, 5], max(sum(run) for _, run in groupby(too_warm)))]


def tri_13():
    def rank(blocking, allowed, hour, minute):
        opened = timedelta(hours=hour, minutes=minute)
        return not blocking, opened + timedelta(hours=allowed), opened

    tickets = {
        "T1": rank(False, 2, 10, 50),
        "T2": rank(True, 6, 8, 10),
        "T3": rank(False, 4, 8, 50),
        "T4": rank(True, 2, 11, 55),
        "T5": rank(True, 4, 10, 20),
        "T6": rank(False, 6, 6, 40),
    }
    return joined(*sorted(tickets, key=tickets.get))


def tri_14():
    hall, workshop = "Brumazur hall leak", "Brumazur workshop leak"
    faults = [hall, "Grelotine hall leak", hall, workshop, hall, "Grelotine hall screen", workshop, hall]
    still_open, duplicates = set(), []
    for number, (day, fault) in enumerate(zip((2, 3, 4, 5, 7, 8, 9, 10), faults, strict=True), 1):
        if day > 6:
            still_open.discard((1, hall))
        if any(fault == other for _, other in still_open):
            duplicates.append(number)
        else:
            still_open.add((number, fault))
    return {"doublons": duplicates}
