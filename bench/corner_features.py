"""A small program for each feature of the two languages, over tables that are made here from a fixed seed.

Each program defines `result`, whose size follows the number of rows.
"""

import random
import re
from dataclasses import dataclass
from datetime import date, timedelta

from generated import Tables, layered_edges

COLUMNS = {
    "link": "a: number, b: number",
    "road": "a: number, b: number, km: number",
    "friend": "a: number, b: number",
    "page": "id: number, url: symbol, topic: symbol",
    "visit": "person: number, page: number, moment: number, seconds: float",
    "stay": "person: number, arrival: number, departure: number",
    "bill": "id: number, person: number, due: symbol, amount: float",
}
SQL_TYPES = {"number": "BIGINT NOT NULL", "symbol": "TEXT", "float": "DOUBLE", "due": "DATE", "amount": "DECIMAL(12,2)"}


def tables(rows: int) -> Tables:
    chance, people, pages, span = random.Random(11), rows // 20, rows // 2, 1000 * rows
    draw = chance.randrange
    words = ["".join(chance.choices("etaoinshrdlu", k=draw(3, 10))) for _ in range(2000)]

    def skewed(count: int) -> int:
        return int(count * chance.random() ** 3)

    return {
        "link": sorted({(7919 * a, 7919 * b) for a, b in layered_edges(chance, rows // 32, 20, 2)}, key=hash),
        "road": [(a, a - a % 500 + draw(500), draw(1, 99)) for a in range(rows // 4) for _ in range(4)],
        "friend": [(skewed(rows // 5), draw(rows // 5)) for _ in range(rows)],
        "page": [
            (n, f"https://{words[skewed(300)]}.example/{chance.choice(words)}/{n}.html", words[skewed(50)])
            for n in range(pages)
        ],
        "visit": [(skewed(people), skewed(pages), draw(span), draw(10**5) / 64) for _ in range(rows)],
        "stay": [(draw(people), start, start + draw(8000)) for start in chance.sample(range(span), rows // 4)],
        "bill": [(n, draw(people), date(2020, 1, 1) + timedelta(draw(2000)), draw(10**6) / 100) for n in range(rows)],
    }


DATALOG = {
    "copy": "result(p, g, t, s) :- visit(p, g, t, s). | person: number, page: number, moment: number, seconds: float",
    "chain join": "result(p, t) :- visit(p, g, _, _), page(g, _, t), bill(p, _, _, _). | person: number, topic: symbol",
    "cyclic join": "result(a, c) :- friend(a, b), friend(b, c), friend(c, d), friend(d, a). | a: number, c: number",
    "negation": "result(p, g) :- visit(p, g, _, _), !friend(p, g), !stay(g, _, _). | person: number, page: number",
    "disjunction": """result(a, b) :- road(a, b, k), (k < 9; friend(a, _), k > 90; road(b, a, _)).
        | a: number, b: number""",
    "arithmetic": "result(t / 3600 % 24, p bxor g, s * 1.5) :- visit(p, g, t, s). | hour: number, x: number, s: float",
    "range join": "result(p, g) :- visit(_, g, t, _), stay(p, a, d), a <= t, t < d. | person: number, page: number",
    "band join": "result(g, h) :- visit(_, g, t, _), visit(_, h, u, _), t < u, u < t + 900. | g: number, h: number",
    "logic relations": "result(p, x) :- stay(p, a, _), :plus(a, 8, b), :range(a, x, b). | person: number, x: number",
    "closure": "result(a, b) :- link(a, b). result(a, c) :- result(a, b), link(b, c). | a: number, b: number",
    "non-linear closure": """result(a, b) :- link(a, b). result(a, c) :- result(a, b), result(b, c).
        | a: number, b: number""",
    "mutual recursion": """.decl odd(a: number, b: number) odd(a, b) :- link(a, b).
        result(a, c) :- odd(a, b), link(b, c). odd(a, c) :- result(a, b), link(b, c). | a: number, b: number""",
    "reachability": "result(1). result(b) :- result(a), friend(a, b). | a: number",
    "count, sum, mean": """result(g, count : visit(_, g, _, _), sum t : visit(_, g, t, _), mean s : visit(_, g, _, s))
        :- visit(_, g, _, _). | page: number, n: number, total: number, average: float""",
    "max with a witness": """result(p, g) :- visit(p, _, _, _), _ = max s : visit(p, g, _, s).
        | person: number, page: number""",
    "next in order": """result(p, t, u) :- visit(p, _, t, _), u = min v : { visit(p, _, v, _), v > t }.
        | person: number, t: number, u: number""",
    "recursive min": """.decl offer(a: number, km: number) offer(a, 0) :- road(a, _, _), a % 500 = 0.
        offer(b, d + k) :- result(a, d), road(a, b, k). result(a, d) :- offer(a, _), d = min x : offer(a, x).
        | a: number, km: number""",
    "subsumption": """result(a, 0) :- road(a, _, _), a % 500 = 0. result(b, d + k) :- result(a, d), road(a, b, k).
        result(a, d) <= result(a, e) :- e < d. | a: number, km: number""",
    "choice": """.decl tree(a: number, b: number) choice-domain b tree(a, a) :- road(a, _, _), a % 500 = 0.
        tree(a, b) :- tree(_, a), road(a, b, _). result(a, b) :- tree(a, b). | a: number, b: number""",
    "eqrel": """.decl same(a: number, b: number) eqrel same(a, b) :- link(a, b).
        result(a, m) :- same(a, a), m = min b : same(a, b). | a: number, least: number""",
    "strings": """result(cat(t, ":", substr(u, 8, 9), to_string(g)), strlen(u)) :- page(g, u, t).
        | text: symbol, length: number""",
    "match": """result(u) :- page(_, u, t), (match(".*/[aeiou][a-z]*/[0-9]+[.]html", u); contains(t, u)).
        | url: symbol""",
    "records": """.type Route = [head: number, tail: Route] .decl walk(end: number, route: Route, n: number)
        walk(b, [a, nil], 1) :- link(a, b). walk(c, [b, r], n + 1) :- walk(b, r, n), link(b, c), n < 3.
        result(e, r) :- walk(e, r, 3). | end: number, route: Route""",
    "data types": """.type Event = Seen {page: number, moment: number} | Left {moment: number}
        .decl event(person: number, e: Event) event(p, $Seen(g, t)) :- visit(p, g, t, _).
        event(p, $Left(d)) :- stay(p, _, d). result(p, $Left(t)) :- event(p, $Seen(_, t)).
        | person: number, e: Event""",
    "inline": """.decl near(a: number, b: number) inline near(a, b) :- road(a, b, k), k < 30.
        near(a, b) :- road(b, a, k), k < 10. result(a, c) :- near(a, b), near(b, c), a != c. | a: number, c: number""",
    "autoinc": "result(autoinc(), u) :- page(_, u, _). | id: number, url: symbol",
}

SQL = {
    "filter": "SELECT person, page, seconds * 2 AS twice FROM visit WHERE moment % 7 < 3 AND seconds > 10",
    "join": "SELECT v.person, p.topic, b.amount FROM visit v JOIN page p ON p.id = v.page JOIN bill b ON b.id = p.id",
    "outer join": "SELECT p.id, v.moment FROM page p FULL JOIN visit v ON v.page = p.id AND v.seconds > 800",
    "join on OR": "SELECT r.km, p.topic FROM road r JOIN page p ON p.id = r.a OR p.id = r.b",
    "range join": "SELECT s.person, v.page FROM visit v JOIN stay s ON v.moment BETWEEN s.arrival AND s.departure",
    "band join": """SELECT v.page, w.person FROM visit v JOIN visit w
        ON w.moment > v.moment AND w.moment < v.moment + 900""",
    "GROUP BY": "SELECT page, count(*) AS n, avg(seconds) AS mean, max(moment) AS latest FROM visit GROUP BY page",
    "DISTINCT": "SELECT person, count(DISTINCT page) AS pages FROM visit GROUP BY person",
    "string_agg": "SELECT id / 20 AS shelf, string_agg(topic, ',' ORDER BY url) AS topics FROM page GROUP BY 1",
    "set operations": "SELECT a FROM friend EXCEPT ALL (SELECT b FROM friend INTERSECT SELECT page FROM visit)",
    "correlated subquery": """SELECT id FROM bill b
        WHERE amount > (SELECT avg(amount) FROM bill c WHERE c.person = b.person)""",
    "NOT IN, EXISTS": """SELECT url FROM page p WHERE id NOT IN (SELECT page FROM visit)
        OR EXISTS (SELECT 1 FROM friend f WHERE f.a = p.id AND f.b < p.id)""",
    "LATERAL": """SELECT p.id, v.moment FROM page p,
        LATERAL (SELECT moment FROM visit WHERE page = p.id ORDER BY moment DESC LIMIT 2) v""",
    "windows": """SELECT id, rank() OVER w AS place, sum(amount) OVER w AS so_far FROM bill
        WINDOW w AS (PARTITION BY person ORDER BY due, id)""",
    "ORDER BY, LIMIT": "SELECT url, topic FROM page ORDER BY topic, url LIMIT 100",
    "WITH RECURSIVE": """WITH RECURSIVE r(a, b) AS (SELECT a, b FROM link UNION SELECT r.a, l.b FROM r JOIN link l
        ON l.a = r.b) SELECT * FROM r""",
    "text": "SELECT upper(split_part(url, '/', 4)) || '-' || id AS label FROM page WHERE url LIKE '%e%.example/%'",
    "dates": """SELECT date_trunc('month', due) AS month, to_char(due, 'Dy') AS day, person % 9 AS team,
        sum(amount) AS total FROM bill GROUP BY 1, 2, 3""",
}


@dataclass
class Feature:
    name: str
    language: str  # the extension of its program
    program: str
    query: str  # for all of the result
    inputs: list[str]  # the first is the one that commits change


def inputs_of(text: str, pattern: str) -> list[str]:
    return [name for name in dict.fromkeys(re.findall(pattern, text)) if name in COLUMNS]


def datalog_feature(name: str, text: str) -> Feature:
    rules, _, columns = text.rpartition("|")
    inputs = inputs_of(rules, r"(\w+)\(")
    lines = [f".decl {table}({COLUMNS[table]})\n.input {table}" for table in inputs]
    program = "\n".join([*lines, f".decl result({columns})\n.output result", rules, ""])
    return Feature(name, "dl", program, f"?- result({re.sub(r': [A-Za-z]+', '', columns)}).", inputs)


def sql_feature(name: str, query: str) -> Feature:
    """The program has one statement to a line."""
    inputs, lines = inputs_of(query, r"(?:FROM|JOIN) (\w+)"), []
    for table in inputs:
        typed = re.findall(r"(\w+): (\w+)", COLUMNS[table])
        columns = ", ".join(f"{column} {SQL_TYPES.get(column, SQL_TYPES[kind])}" for column, kind in typed)
        lines += [f"CREATE TABLE {table}({columns})", f"COPY {table} FROM '{table}.facts' (DELIMITER E'\\t')"]
    lines.append(f"CREATE MATERIALIZED VIEW result AS {' '.join(query.split())}")
    return Feature(f"SQL {name}", "sql", "".join(f"{line};\n" for line in lines), "SELECT * FROM result;", inputs)


FEATURES = [datalog_feature(*entry) for entry in DATALOG.items()] + [sql_feature(*entry) for entry in SQL.items()]
