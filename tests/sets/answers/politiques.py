"""Each policy as a function; where there is one case, its facts are the default arguments."""

from bisect import bisect_left
from datetime import date

from tests.sets.answers.tools import dec, joined, percent, with_vat, without_vat, yes_no


def politiques_01(minutes=(11 - 7) * 60 + 25 - 50 - 30, bought_ahead=12 - 8, asked_ahead=12 - 6, second=85, first=119):
    excused = asked_ahead < 7 and first <= percent(second, 140)
    return yes_no(minutes > 180 and (bought_ahead >= 7 or excused))


def politiques_02(on_sale=True, ordered=10, joined_club=12, hidden_defect=False):
    allowed = (14 if on_sale else 30) + 15 * (joined_club <= ordered)
    return yes_no(hidden_defect or (date(2027, 2, 5) - date(2027, 1, 15)).days <= allowed)


def politiques_03(offered=65):
    this_year = [(35, "kept"), (60, "shared meal"), (50, "donated"), (48, "kept")]
    total = sum(value for value, fate in this_year if fate == "kept" or (fate == "donated" and value > 50))
    return yes_no(offered <= 70 and total + offered <= 150)


def politiques_04(days_late=50, disputed=True):
    limit = 20_000 if days_late > 30 and not disputed else percent(20_000, 125)
    return yes_no(9600 + 4200 + with_vat(3500) - 900 + with_vat(6600) <= limit)


def politiques_05():
    def night(price, paris, fair):
        return min(price, 150 if paris else percent(110, 120 if fair else 100))

    def meal(price, wine, client=False, weekend=False):
        return price if client and not weekend else min(price - wine, 28)

    nights = night(139, paris=False, fair=True) + night(172, paris=True, fair=True)
    meals = meal(33, 7) + meal(96, 22, client=True) + meal(74, 12, client=True, weekend=True)
    return nights + meals + sum(no_receipt for no_receipt in (9, 10) if no_receipt < 10)


def politiques_06(new_supplier=True, valid_quotes=3 - 1, author="PRÉSIDENT"):
    approvers = ["RESPONSABLE", "DIRECTEUR", "PRÉSIDENT", "CONSEIL"]
    level = bisect_left([5000, 25_000, 100_000], 36 * without_vat(780) + 1500) + (new_supplier and valid_quotes < 3)
    return approvers[level + (approvers[level] == author)]


def politiques_07():
    def allowed(months, km, time=100, apprentice=False, team_on_site=False, prescription=False):
        n = 2 + (km > 50) - (time < 80) if months >= 6 else 0
        n = 3 if prescription else min(n, 2) if team_on_site else n
        return min(n, 1) if apprentice else n

    return joined(
        allowed(48, 72, team_on_site=True),
        allowed(3, 10, apprentice=True, prescription=True),
        allowed(6, 51, time=80),
        allowed(5, 120),
        allowed(24, 50, time=60),
    )


def politiques_08():
    def counted(amount, discount, approved=False, shared=False, cashed=True):
        halved = discount > 15 and not (approved and discount <= 25)
        return dec(amount) * cashed / (1 + halved) / (1 + shared)

    new = [
        counted(26_000, 20, approved=True),
        counted(36_000, 28, approved=True, shared=True),
        counted(17_000, 0, cashed=False),
    ]
    total = sum(new) + counted(38_000, 15) + counted(29_000, 18)
    commission = percent(min(max(total - 40_000, 0), 40_000), 4) + percent(max(total - 80_000, 0), 7)
    return commission + 300 * sum(sale >= 10_000 for sale in new)


def politiques_09():
    outages = [85, 80 + 95 - 120, 78]
    uptime = 100 - dec(100 * sum(outages)) / (30 * 24 * 60)
    credit = percent(
        2360, next(rate for floor, rate in [(99.9, 0), (99.5, 10), (99, 25), (0, 50)] if uptime >= dec(floor))
    )
    return credit if max(outages) > 90 else min(credit, 2360 // 5)


def politiques_10():
    def kept_until(kind, closed, dispute_ended=date.min):
        years = {"contract": 5, "lease": 5, "property": 30, "invoice": 10, "application": 2}[kind]
        start = closed if kind == "application" else date(closed.year, 12, 31)
        return max(start.replace(year=start.year + years), dispute_ended.replace(year=dispute_ended.year + 3))

    files = [
        kept_until("invoice", date(2018, 2, 3)),
        kept_until("application", date(2026, 5, 15)),
        kept_until("lease", date(2022, 11, 30)),
        kept_until("contract", date(2019, 3, 8), date(2025, 10, 1)),
        kept_until("property", date(2004, 6, 12)),
        kept_until("invoice", date(2017, 12, 20), date(2024, 4, 4)),
        kept_until("contract", date(2023, 1, 2)),
    ]
    return {"a_detruire": [number for number, day in enumerate(files, 1) if day < date(2028, 7, 1)]}


def politiques_11(ordinary=64 + 2 * 14, books=19, on_sale=21, fragile=3):
    reductions = [percent(ordinary, 10), 15 if ordinary + books >= 80 else 0]
    totals = [ordinary + books + on_sale - reduction for reduction in reductions]
    return min(total + (0 if total >= 120 else dec(7.90)) + fragile for total in totals)


def politiques_12(hours=3 * 10 + 8 + 1.5 + 4.5, holidays=1, sunday_call_out=2):
    weighted = min(hours, 35) + 1.25 * min(max(hours - 35, 0), 8) + 1.5 * max(hours - 43, 0)
    return 16 * (weighted + 7 * holidays + 2 * sunday_call_out) + 45 * (sunday_call_out <= 2)


def politiques_13():
    def granted(facts):
        has = set(facts.split(", ")).issuperset
        secret = has({"payroll"}) or has({"confidential"})
        rules = [
            (has({"own", "payroll"}), True),
            (has({"contractor"}) and secret and not has({"auditor", "on assignment"}), False),
            (has({"remote"}) and secret, False),
            (has({"auditor"}) and not has({"payroll"}), True),
        ]
        return yes_no(next((verdict for applies, verdict in rules if applies), has({"member"})))

    cases = [
        "remote, own, payroll",
        "contractor, auditor, on assignment, payroll",
        "member, remote, payroll",
        "auditor, member, payroll",
        "contractor, auditor, remote",
        "contractor, member, confidential",
    ]
    return joined(*map(granted, cases))


def politiques_14():
    def fee(month, day, ill=False, replaced=False, postponed=False):
        notice = (date(2027, 4, 20) - date(2027, month, day)).days
        rate = next(rate for floor, rate in [(30, 0), (15, 30), (7, 60), (0, 100)] if notice >= floor)
        return percent(850, max(0 if ill or replaced else rate, 60 * postponed)) + 50 * (replaced and notice < 3)

    return fee(3, 21) + fee(4, 6) + fee(4, 18, replaced=True) + fee(4, 19, ill=True, postponed=True) + fee(4, 5)


def politiques_15():
    extended = (date(2026, 3, 22) - date(2026, 2, 20)).days <= 30

    def cost(part, labour, battery=False, first_shock=False):
        covered = date(2028, 9, 10) < date(2026 + (1 if battery else 2 + extended), 2, 20)
        if covered and not first_shock:
            return 0
        return labour if covered and extended else part + labour

    costs = [cost(58, 15, battery=True), cost(72, 25, first_shock=True), cost(44, 30)]
    return sum(costs) + 40 * all(costs)
