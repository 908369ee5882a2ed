from datetime import date
from itertools import count
from math import ceil

from tests.sets.answers.tools import days, dec, percent, rounded, with_vat, without_vat


def tva_01():
    bases = {5.5: 7 * dec(4.35) + 11 * dec(2.15), 10: 3 * dec(18.45), 20: 5 * dec(12.99)}
    return sum(with_vat(base, rate) for rate, base in bases.items())


def tva_02():
    taxes = [percent(line, 5.5) for line in (12.10, 7.19, 23.37, 4.28, 15.55)]
    return {"par_ligne": sum(map(rounded, taxes)), "sur_total": rounded(sum(taxes))}


def tva_03():
    unit = percent(percent(37.50, 100 - 12), 100 - 5)
    return with_vat(rounded(48 * unit + 45)) - with_vat(rounded(percent(7 * unit, 100 - 15)))


def tva_04():
    takings = {10: dec(1284.60) - dec(46.20), 20: dec(396.40), 5.5: dec(212.30)}
    return sum(gross - rounded(without_vat(gross, rate)) for rate, gross in takings.items())


def tva_05():
    collected = percent(42_800 - 1250 + 2400, 20) + percent(9650, 10)
    deducted = percent(without_vat(21_540) + percent(without_vat(1380), 80) + 2400, 20)
    return collected - deducted - 1147


def tva_06():
    quote = with_vat(8400, 10) + with_vat(2750)
    final = with_vat(8400 + 640, 10) + with_vat(2750 - 350)
    return final - percent(quote, 30) - 2500 - percent(final, 5)


def tva_07():
    def margin(price):
        return without_vat(price) - dec(46.80) - dec(3.45) - percent(price, 8)

    return next(price for price in count(dec(0.90)) if margin(price) >= percent(without_vat(price), 35))


def tva_08():
    margins = [max(0, sold - bought) for bought, sold in [(450, 790), (1200, 1050), (275, 612)]]
    return sum(rounded(margin - without_vat(margin)) for margin in margins)


def tva_09():
    invoices = {
        "FA21": (1487.30, 5.5, 1569.10),
        "FA22": (864.75, 10, 951.23),
        "FA23": (2318.40, 2.1, 2367.09),
        "FA24": (739.90, 5.5, 780.60),
        "FA25": (1096.58, 20, 1315.90),
        "FA26": (413, 8.5, 448.11),
    }
    [wrong] = [name for name, (net, rate, gross) in invoices.items() if with_vat(net, rate) != dec(gross)]
    return wrong


def tva_10():
    shares = [(dec(140 * 79 * price) / (24 + 18 + 54), rate) for price, rate in [(24, 5.5), (18, 5.5), (54, 20)]]
    return rounded(sum(share - without_vat(share, rate) for share, rate in shares))


def tva_11():
    entitling = 412_300 + 58_000
    return 7215 + percent(18_640, ceil(100 * entitling / (entitling + 187_450)))


def tva_12():
    customs_value = rounded(12_500 / dec(1.085)) + 640 + 85
    return rounded(percent(customs_value + rounded(percent(customs_value, 4.7), 0) + 310, 20))


def tva_13():
    net = without_vat(5934)
    return 5934 - sum(with_vat(percent(net, share), rate) for share, rate in [(60, 5.5), (25, 10), (15, 20)])


def tva_14():
    # With x the base at 20 %: VAT = 5.5 % of (3305 - 3x) + 10 % of 2x + 20 % of x.
    x = (dec(3631.30) - 3305 - percent(3305, 5.5)) / (percent(2, 10) + percent(1, 20) - percent(3, 5.5))
    return 3305 - 3 * x


def tva_15():
    left, year = (len(days(first, date(2028, 12, 31))) for first in (date(2028, 3, 10), date(2028, 1, 1)))
    prices = {"avoir_ttc": 1490, "facture_ttc": 2390}
    return {key: with_vat(rounded(dec(price) * left / year)) for key, price in prices.items()}
