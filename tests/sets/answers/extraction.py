"""What is read is written down as it is; what the text leaves to work out is computed."""

import csv
from collections import Counter
from datetime import date, datetime

from tests.sets.answers.tools import DAY, dec, percent
from tests.sets.shipped import QUESTIONS


def extraction_01():
    monday = {"TB-40": 4, "CH-12": 9, "TA-07": 6, "ET-30": 3}
    order = Counter(monday)
    order.update({"TA-07": -6, "ET-30": -3, "CH-12": order["CH-12"], "TB-40": -1, "TB-45": 1})
    order.update({"TA-07": monday["TA-07"] // 2, "CH-12": -2})
    return {"lignes": [{"ref": ref, "quantite": n} for ref, n in sorted(order.items()) if n]}


def extraction_02():
    assert 1180 + 236 - 400 == 1016
    return {
        "facture": {"numero": "F-2027-0418", "date": date(2027, 4, 6), "echeance": None},
        "client": {"code": "00731", "bon_commande": None},
        "montants": {"port": 0, "total_ttc": 1180 + 236},
    }


def extraction_03():
    voted = 1_280_000
    shares = {"travaux": voted // 4, "informatique": voted // 4 - 85_000, "formation": 92_500}
    return {"vote": voted, **shares, "reserve": voted - sum(shares.values())}


def extraction_04():
    written = date(2028, 3, 1)
    arrived = written - 2 * DAY
    return {
        "livraison_promise": arrived - 6 * DAY,
        "livraison_reelle": arrived,
        "constat": arrived + DAY,
        "visite": written + (7 - written.weekday() + 1) * DAY,
        "remboursement": None,
    }


def extraction_05():
    deposit = dec(2871.40) + dec(214.40) - percent(1460, 98) - percent(1930, 50)
    return {"reste_du": {"F-812": 0, "F-815": 744, "F-820": percent(1930, 50), "F-826": 2100 - deposit}}


def extraction_08():
    ordered, missing, refused = 3 * 40 * 12, 7 * 12, 4 * 12 + 3 * 5
    return {"commandes": ordered, "manquants": missing, "refuses": refused, "acceptes": ordered - missing - refused}


def extraction_09():
    def number(text):
        sign = -1 if text.endswith("-") else 1
        return sign * dec(text.rstrip("-").replace(" ", "").replace(",", ".")) if text else None

    rows = csv.DictReader(QUESTIONS["extraction-09"]["question"].splitlines()[1:-1], delimiter=";")
    items = [{"code": row["code"]} | {key: number(row[key]) for key in ("remise", "stock", "solde")} for row in rows]
    return {"articles": [item for item in items if item["stock"] is not None and item["stock"] < 100]}


def extraction_10():
    signed = {
        date(2027, 1, 1): {"prix_mensuel": 800, "utilisateurs": 25, "preavis_mois": 3, "reconduction_tacite": True},
        date(2027, 4, 1): {"prix_mensuel": 920, "utilisateurs": 40},
        date(2027, 7, 1): {"prix_mensuel": percent(800, 105), "preavis_mois": 3 - 1},
        date(2027, 10, 1): {"utilisateurs": 60, "reconduction_tacite": False},
    }
    return {key: value for day, terms in signed.items() if day <= date(2027, 9, 15) for key, value in terms.items()}


def extraction_12():
    offers = {
        "USD": (2500, 3125, datetime.strptime("04/11/2027", "%m/%d/%Y").date()),
        "EUR": (1800, 1800 * dec(1.15) + dec(140.50), datetime.strptime("03.05.2027", "%d.%m.%Y").date()),
        "CHF": (2000, 2000 * dec(96.40) / 100, None),
    }
    return {key: dict(zip(("quantite", "total", "livraison"), offer, strict=True)) for key, offer in offers.items()}


def extraction_14():
    grelotine = 40 + percent(80, 35)
    pixelotte = percent(80, 60) + percent(grelotine, 25 - 25 * 2 // 5)
    return {"Grelotine": {"direct": 40, "interet": grelotine}, "Pixelotte": {"direct": 0, "interet": pixelotte}}


def extraction_15():
    owner, still_open = {}, set()
    for line in sorted(line for line in QUESTIONS["extraction-15"]["question"].splitlines() if line[0].isdigit()):
        match line.replace(",", "").split()[1:]:
            case ["tous", *_, old, "passent", "à", new]:
                owner |= {ticket: new for ticket in still_open if owner.get(ticket) == old}
            case [ticket, "fermé"]:
                still_open.remove(ticket)
            case [ticket, "attribué", *_, other]:
                owner[ticket] = owner[other]
            case [ticket, "ouvert" | "rouvert", *rest]:
                still_open.add(ticket)
                if rest:
                    owner[ticket] = rest[-1] if "à" in rest else None
    return {"ouverts": [{"ticket": ticket, "responsable": owner[ticket]} for ticket in sorted(still_open)]}
