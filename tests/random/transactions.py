"""Random transactions. Each is evaluated as it is made, and left out if the naive evaluator has no answer for it."""

from dataclasses import replace
from itertools import count
from random import Random

from generate import ProgramMaker
from history import Change, History, Look, Oracle, Switch, Switched, Transaction, Update, loaded, stored, tripwire
from naive import NoAnswer
from syntax import Program

TRANSACTION_COUNTS = {"tiny": 24, "medium": 14, "large": 8, "huge": 4}


def with_switches(program, rng, share):
    numbers = count(1)

    def some_switched(rules):
        return tuple(Switched(next(numbers), rule) if rng.random() < share else rule for rule in rules)

    strata = tuple(replace(stratum, rules=some_switched(stratum.rules)) for stratum in program.strata)
    return Program(strata), range(1, next(numbers))


class HistoryMaker:
    def __init__(self, seed, size, switched_shares):
        maker = ProgramMaker(seed, size)
        plain, self.data, self.size = maker.program(), maker.data, maker.size
        self.rng = rng = Random(f"transactions {seed}")
        program, self.switches = with_switches(plain, rng, rng.choice(switched_shares))
        self.program = Program((*program.strata, *tripwire(rng.choice(stored(program)[-3:]))))
        self.oracle = Oracle(self.program, 2 * maker.budget)
        self.state = loaded(self.program)
        self.rows = {name: table.rows for name, table in maker.tables.items()}
        self.deleted = {relation.name: [] for relation in program.relations()}

        # The order in which a choice meets asserted rows is not the naive evaluator's to say.
        self.targets = [relation for relation in stored(program) if not relation.choice_domains]
        given = {each.name for stratum in program.strata if not stratum.rules for each in stratum.relations}
        read = {name for names in self.oracle.reads for name in names}
        self.weights = [(6 if each.name in read else 0.3) if each.name in given else 1.5 for each in self.targets]

    def sample(self, rows, wanted):
        return self.rng.sample(sorted(rows), min(wanted, len(rows)))

    def novel_rows(self, relation, wanted):
        """Mostly of values that the relation holds, so that they join."""
        rng, models = self.rng, self.sample(self.rows[relation.name], 4 * wanted)

        def value(type_name):
            if not models or rng.random() < 0.15:
                return self.data.value(type_name)
            return rng.choice(models)[rng.choice([i for i, each in enumerate(relation.types) if each == type_name])]

        return [tuple(map(value, relation.types)) for _ in range(wanted)]

    def change(self, state):
        rng, relation = self.rng, self.rng.choices(self.targets, self.weights)[0]
        name, asserted = relation.name, state.facts[relation.name]
        wanted = rng.choices(
            [1, 2, 5, len(asserted) // 8 + 1, len(asserted) // 2 + 1, len(asserted)], [14, 4, 3, 2, 1, 0.5]
        )[0]
        in_bulk = bool(relation.types) and (wanted > 8 or rng.random() < 0.2)
        derived, gone = self.rows[name], self.deleted[name]
        kind = rng.choices(
            ["delete", "restore", "insert", "derived", "update", "replace"],
            [9 * bool(asserted), 6 * bool(gone), 5, 1.5, 1, 0.4],
        )[0]
        if kind == "delete":
            gone.append(tuple(self.sample(asserted, wanted)))
            return Change("delete", name, gone[-1], in_bulk)
        if kind == "restore":
            rows = gone.pop(rng.choice([-1, rng.randrange(len(gone))]))
            return Change("insert", name, rows, bool(relation.types) and len(rows) > 8)
        if kind == "derived":  # asserts what is derived, or deletes what may not be asserted
            return Change(rng.choice(["insert", "delete"]), name, tuple(self.sample(derived, wanted)), in_bulk)
        novel = self.novel_rows(relation, max(1, min(wanted, len(asserted) // 4 + 2)))
        if kind == "update" and asserted:
            return Update(name, self.sample(asserted, 1)[0], novel[0])
        if kind == "replace" and relation.types:
            return Change("replace", name, (*self.sample(asserted, max(0, len(asserted) - wanted)), *novel), True)
        return Change("insert", name, tuple(novel), in_bulk)

    def look(self):
        relation = self.rng.choice(self.targets)
        row = (self.sample(self.rows[relation.name], 1) or self.novel_rows(relation, 1))[0]
        return Look(relation.name, tuple(value if self.rng.random() < 0.4 else None for value in row))

    def transaction(self):
        rng, state, steps = self.rng, self.state, []
        for _ in range(rng.choice([1, 1, 1, 1, 2, 2, 3, 5, 8])):
            if steps and rng.random() < 0.25:
                self.oracle.rows(state)
                steps.append(self.look())
            if self.switches and rng.random() < 0.12:
                self.oracle.rows(state)  # a change of rules, like a read, applies what came before it
                steps.append(Switch(rng.choice(self.switches)))
            elif steps and type(last := rng.choice(steps)) is Change and last.verb != "replace" and rng.random() < 0.2:
                steps.append(replace(last, verb="delete" if last.verb == "insert" else "insert"))
            else:
                steps.append(self.change(state))
            state = state.after(steps[-1])
        ending = rng.choices(["commit", "rollback", "fail"], [8, 1, 1])[0]
        if ending == "rollback" and rng.random() < 0.8:
            steps.append(self.look())
        if ending == "commit" and len(steps) == 1 and len(getattr(steps[0], "rows", "1")) == 1 and rng.random() < 0.5:
            ending = "alone"
        rows = self.oracle.rows(state)
        if ending in ("commit", "alone"):
            self.state, self.rows = state, rows
        return Transaction(tuple(steps), ending, int(2 ** rng.uniform(0, 10)))

    def history(self, transaction_count):
        """The first transaction loads the program, and adds its switched rules one by one."""
        opening = tuple(Switch(number) for number in self.switches)
        for step in opening:
            self.oracle.rows(self.state)
            self.state = self.state.after(step)
        transactions = [Transaction(opening, "commit", self.rng.randint(1, 3000))]
        for _ in range(transaction_count or TRANSACTION_COUNTS[self.size]):
            try:
                transactions.append(self.transaction())
            except NoAnswer:
                continue
        return History(self.program, tuple(transactions))


def generate_history(seed, size=None, transaction_count=None):
    """A history, and an oracle for its program."""
    try:
        maker = HistoryMaker(seed, size, [0, 0, 0.15, 0.5])
        return maker.history(transaction_count), maker.oracle
    except NoAnswer:  # without some of its rules
        maker = HistoryMaker(seed, size, [0])
        return maker.history(transaction_count), maker.oracle
