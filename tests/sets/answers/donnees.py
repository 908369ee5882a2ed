from itertools import accumulate
from math import ceil, prod
from statistics import fmean, mean, median, stdev

from tests.sets.answers.tools import dec, joined, percent, rounded, table, with_vat


def donnees_01():
    sites = [(score, asked * rate) for _, asked, rate, score in table("donnees-01") if rate]
    return rounded(sum(score * weight for score, weight in sites) / sum(weight for _, weight in sites))


def donnees_02():
    full_time = [2450, 3100, 2180, 8900, 2050]
    part_time = [(1920, 80), (1390, 50), (1770, 60), (2610, 90), (2136, 80)]
    return median(full_time + [dec(pay) * 100 / time for pay, time in part_time])


def donnees_03():
    depots = [{1: 46, 2: 31, 3: 18, 5: 22, 8: 9}, {2: 13, 3: 12, 4: 35, 6: 41, 12: 13}]
    delays = sorted(delay for depot in depots for delay, n in depot.items() for _ in range(n))
    ninetieth = delays[ceil(percent(len(delays), 90)) - 1]
    return {"mediane": median(delays), "centile_90": ninetieth, "moyenne": rounded(fmean(delays))}


def donnees_04():
    latest = {order: (status, amount) for order, _, status, amount in sorted(table("donnees-04"))}
    return sum(amount for status, amount in latest.values() if status == "validée")


def donnees_05():
    units = value = 0
    moves = [
        (120, 8.50, 0),
        (180, 9.20, 54),
        (-210, None, 0),
        (160, percent(10.50, 90), 0),
        (-115, None, 0),
        (65, 9.80, 0),
    ]
    for n, price, freight in moves:
        value += n * (dec(price) if price else value / units) + freight
        units += n
    return rounded(value)


def donnees_06():
    costs = [21] * 40 + [24] * 55 + [dec(26.50)] * 30
    first_sale, second_sale, left = costs[:62], costs[62 + 6 :][:44], costs[62 + 6 + 44 :]
    return {"marge": 62 * 39 + 44 * 37 - sum(first_sale + second_sale), "stock_final": sum(left)}


def donnees_07():
    euros = {"EUR": 1, "CHF": dec(1.05)}
    shops = [row for row in table("donnees-07") if row[4] == "aucune"]
    before, after = (sum(row[year] * euros[row[1]] for row in shops) for year in (2, 3))
    return rounded(100 * (after / before - 1))


def donnees_08():
    rows = table("donnees-08")
    weight = {segment: sum(row[2] for row in rows if row[1] == segment) for _, segment, *_ in rows}
    rate, team = max(
        (sum(weight[segment] * signed / sent for name, segment, sent, signed in rows if name == team), team)
        for team in ("NORD", "SUD")
    )
    return joined(team, rounded(100 * rate / sum(weight.values()), 0))


def donnees_09():
    weights = sorted([101, 98, 104, 97, 100, 131, 103, 99, 95, 108])
    low, high = median(weights[:5]), median(weights[5:])
    reach = 1.5 * (high - low)
    return rounded(stdev(weight for weight in weights if low - reach <= weight <= high + reach))


def donnees_10():
    cohort = [(before, after) for _, before, after in table("donnees-10") if before]
    start = mean(before for before, _ in cohort)
    ends = {"nette": mean(after for _, after in cohort), "brute": mean(map(min, cohort))}
    return {key: rounded(100 * end / start) for key, end in ends.items()}


def donnees_11():
    value = {item: (sold - returned) * price for item, sold, returned, price in table("donnees-11")}
    ranking = sorted(value, key=value.get, reverse=True)
    short = sum(total < percent(sum(value.values()), 80) for total in accumulate(map(value.get, ranking)))
    return {"classe_a": ranking[: short + 1]}


def donnees_12():
    staff = {"achats": 23, "ventes": 118, "atelier": 164, "finance": 37, "juridique": 8}
    to_share = 47 - 2 * len(staff)
    quota = {name: divmod(to_share * n, sum(staff.values())) for name, n in staff.items()}
    spare = to_share - sum(whole for whole, _ in quota.values())
    lucky = sorted(staff, key=lambda name: -quota[name][1])[:spare]
    return {name: 2 + whole + (name in lucky) for name, (whole, _) in quota.items()}


def donnees_13():
    rows = [row[1:] for row in table("donnees-13")]
    budget, actual = sum(n * price for n, price, _, _ in rows), sum(n * price for _, _, n, price in rows)
    price_effect = sum((price - planned) * n for _, planned, n, price in rows)
    volume_effect = budget * (sum(row[2] for row in rows) / sum(row[0] for row in rows) - 1)
    return {"prix": price_effect, "volume": volume_effect, "structure": actual - budget - price_effect - volume_effect}


def donnees_14():
    growth = prod(dec(100 + sales) / (100 + prices) for sales, prices in [(18, 4), (-25, 2), (12, 0), (30, 3)])
    return rounded(100 * (growth.sqrt().sqrt() - 1))


def donnees_15():
    owed, delay = 58_300, 0
    for sales, length in [(15_500, 30), (24_000, 31), (19_500, 30), (21_000, 31)]:
        absorbed = min(owed, with_vat(sales))
        delay += length * absorbed / with_vat(sales)
        owed -= absorbed
    return rounded(delay)
