from collections import Counter
from datetime import date, datetime, time, timedelta, timezone
from itertools import count, islice

from tests.sets.answers.tools import (
    DAY,
    MONTHS,
    WEEKDAYS,
    days,
    dec,
    joined,
    month_end,
    nth_day,
    open_days,
    percent,
    rounded,
    table,
)


def echeances_01():
    tenth = month_end(date(2027, 1, 15) + 45 * DAY) + 10 * DAY
    return nth_day(tenth - DAY, 1, open_days())


def echeances_02():
    issued = date(2027, 12, 20)
    early, late = sorted([month_end(issued + 45 * DAY), month_end(issued) + 45 * DAY])
    return joined((late - early).days, WEEKDAYS[late.weekday()])


def echeances_03():
    is_open = open_days([date(2027, 5, day) for day in (1, 6, 7, 8, 17)])
    return nth_day(nth_day(date(2027, 4, 29), 1, is_open), 12, is_open)


def echeances_04():
    first = nth_day(date(2027, 12, 21), 1, open_days(weekdays=(0, 1, 3, 4)))
    counts = open_days([date(2027, 12, 25), date(2028, 1, 1)], range(6))
    return sum(map(counts, days(first, date(2028, 1, 13) - DAY)))


def echeances_05():
    payments = {date(2028, 2, 20): 7000, date(2028, 4, 14): 18_400 - 7000}
    euro_days = sum(amount * (day - date(2028, 1, 31)).days for day, amount in payments.items())
    return rounded(percent(euro_days, 12.15) / 365) + 40


def echeances_06():
    day = date(2027, 8, 31)
    for _ in range(8 - 1):
        end = month_end(day.replace(day=15) + 91 * DAY)
        day = end.replace(day=min(day.day, end.day))
    return day


def echeances_07():
    renewal = date(2028, 7, 17)
    is_open = open_days([date(2028, *day) for day in [(4, 17), (5, 1), (5, 8), (5, 25), (6, 5), (7, 14)]])
    posted = filter(is_open, days(date(2028, 1, 1), renewal))
    return max(day for day in posted if len(days(nth_day(day, 3, is_open) + DAY, renewal - DAY)) >= 90)


def echeances_08():
    def runs(minute):
        morning = time(8, 30) <= minute.time() < time(12, 30)
        afternoon = 14 <= minute.hour < 18 and minute.weekday() < 4
        suspended = datetime(2027, 11, 15, 10) <= minute < datetime(2027, 11, 15, 15, 15)
        return (morning or afternoon) and open_days([date(2027, 11, 11)])(minute.date()) and not suspended

    minutes = (datetime(2027, 11, 10, 16, 20) + timedelta(minutes=n) for n in count())
    *_, last = islice(filter(runs, minutes), 14 * 60)
    return f"{last + timedelta(minutes=1):%d/%m;%H:%M}"


def echeances_09():
    absent = {
        *days(date(2027, 12, 24), date(2028, 1, 2)),
        *days(date(2027, 12, 30), date(2028, 1, 5)),
        *days(date(2028, 3, 9), date(2028, 3, 10)),
        *days(date(2028, 3, 20), date(2028, 3, 22)),
    }
    start = date(2027, 11, 3)
    return nth_day(start - DAY, (date(2028, 3, 3) - start).days, open_days(absent, range(7)))


def echeances_10():
    start, end = date(2027, 7, 31), date(2028, 2, 29)
    thirty = 360 * (end.year - start.year) + 30 * (end.month - start.month) + min(end.day, 30) - min(start.day, 30)
    lengths = {"exacte": (end - start).days, "trente": thirty}
    return {key: rounded(percent(250_000, 4.35) * length / 360) for key, length in lengths.items()}


def echeances_11():
    closing, total = datetime(2028, 3, 15), 0
    for issued, term, amount, payment in table("echeances-11"):
        paid, _, paid_on = payment.partition(" € le ")
        received = dec(paid.replace(" ", "")) if paid_on and datetime.strptime(paid_on, "%d/%m/%Y") <= closing else 0
        if 31 <= (closing - datetime.strptime(issued, "%d/%m/%Y")).days - term <= 60:
            total += amount - received
    return total


def echeances_12():
    bank = open_days([date(2028, 5, day) for day in (1, 8, 25)], range(1, 6))
    payroll = open_days([date(2028, 5, day) for day in (1, 8, 23, 24, 25)])
    limit = nth_day(nth_day(date(2028, 6, 1), -2, bank), -3, bank)
    return max(day for day in days(date(2028, 5, 1), limit) if bank(day) and payroll(day))


def echeances_13():
    montreal, paris_summer = timezone(timedelta(hours=-4)), timezone(timedelta(hours=2))
    expiry = datetime(2027, 3, 25, 21, 40, tzinfo=montreal) + timedelta(hours=80)
    assert expiry > datetime(2027, 3, 28, 3, tzinfo=paris_summer)
    return f"{expiry.astimezone(paris_summer):%d/%m;%H:%M}"


def echeances_14():
    def end(length, *after):
        return nth_day(max(after), length, open_days([date(2027, 7, 14)]))

    demolition = end(4, date(2027, 6, 28) - DAY)
    wiring, drying = end(6, demolition), end(3, demolition) + 7 * DAY
    return end(2, end(4, drying, wiring), end(5, wiring))


def echeances_15():
    debits = Counter(day.month for day in days(date(2027, 1, 8), date(2028, 12, 31))[::14] if day.year == 2028)
    return joined(*(MONTHS[month - 1] for month, n in debits.items() if n == 3))
