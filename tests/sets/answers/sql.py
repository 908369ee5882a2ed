"""Plain Python over the tables, each given as a list of named rows. A sorted answer is returned in its order."""

from collections import Counter, defaultdict
from datetime import date
from itertools import combinations, count, pairwise
from statistics import median

from tests.sets.answers.tools import DAY, dec, rounded


def _by(rows, column):
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups.items()


def sql_01(clients, commandes):
    return [(c.id, sum(o.client_id == c.id and o.statut != "annulee" for o in commandes)) for c in clients]


def sql_02(produits, ventes):
    sold = {v.produit_id for v in ventes if v.vendu_le.startswith("2027-03")}
    return [(p.id,) for p in produits if p.id not in sold]


def sql_03(factures, paiements, avoirs):
    owed = {f.id: f.montant - sum(x.montant for x in paiements + avoirs if x.facture_id == f.id) for f in factures}
    return [row for row in owed.items() if row[1] > 0]


def sql_04(tickets):
    for agency, rows in _by(tickets, "agence"):
        good = [t.note >= 4 for t in rows if t.note is not None]
        yield agency, len(rows) - len(good), float(rounded(dec(100 * sum(good)) / len(good), 1)) if good else None


def sql_05(salaries):
    for department, rows in _by(salaries, "service"):
        second = sorted({s.salaire for s in rows} - {None}, reverse=True)[1:2]
        yield from ((department, s.id) for s in rows if s.salaire in second)


def sql_06(tarifs, ventes):
    for v in ventes:
        prices = [(t.debut, t.id, t.prix) for t in tarifs if t.produit == v.produit and t.debut <= v.jour]
        yield v.id, v.quantite * max(prices)[2] if prices else None


def sql_07(mouvements):
    for account, rows in _by(mouvements, "compte"):
        balance = 0
        for day, moves in sorted(_by(rows, "jour")):
            balance += sum((m.credit or 0) - (m.debit or 0) for m in moves)
            if balance < 0:
                yield account, day, balance
                break


def sql_08(formations, examens):
    for person, rows in _by(examens, "salarie"):
        last = {e.formation_id: e.note for e in sorted(rows)}
        if all((last.get(f.id) or 0) >= 10 for f in formations if f.obligatoire):
            yield (person,)


def sql_09(salaries):
    def under(boss):
        return sum(s.actif + under(s) for s in salaries if s.chef_id == boss.id)

    return [(s.id, under(s)) for s in salaries if s.actif]


def sql_10(reservations):
    for a, b in combinations(sorted(reservations), 2):
        if a.salle == b.salle and all(r.fin is None or max(a.debut, b.debut) < r.fin for r in (a, b)):
            yield a.id, b.id


def sql_11(livraisons):
    known = [row for row in livraisons if row.delai is not None]
    return [(carrier, median(row.delai for row in rows)) for carrier, rows in _by(known, "transporteur")]


def sql_12(ventes):
    months = ["2026-12"] + [f"2027-{month:02}" for month in range(1, 7)]
    total = {month: sum(v.montant for v in ventes if v.jour.startswith(month)) for month in months}
    return [(month, total[month], total[month] - total[before]) for before, month in pairwise(months)]


def sql_13(stock, comptages):
    gap = Counter({s.article: -s.quantite for s in stock})
    for c in comptages:
        gap[c.article] += c.quantite
    return sorted((row for row in gap.items() if row[1]), key=lambda row: (-abs(row[1]), row[0]))


def sql_14(connexions):
    for user, rows in _by(connexions, "utilisateur"):
        seen = {date.fromisoformat(c.jour) for c in rows}
        yield user, max(next(n for n in count() if day + n * DAY not in seen) for day in seen)


def sql_15(factures, reglements):
    for client, rows in _by(factures, "client"):
        cash = sum(r.montant for r in reglements if r.client == client)
        for f in sorted(rows, key=lambda f: (f.echeance, f.id)):
            if cash < f.montant:
                yield f.id, f.montant - cash
            cash = max(cash - f.montant, 0)
