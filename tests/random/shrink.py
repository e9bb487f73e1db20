"""Makes a failing program small, by taking parts away for as long as it still fails."""

from dataclasses import fields, is_dataclass, replace

from syntax import Call

# The fields whose items may be taken away, and how many must stay.
REMOVABLE = {"transactions": 1, "steps": 0, "rows": 0} | {
    "strata": 1,
    "relations": 1,
    "rules": 0,
    "facts": 0,
    "qualifiers": 0,
    "heads": 1,
    "body": 1,
    "branches": 1,
}


def fewer(items, least, fails):
    """Tries to take away all the items, then halves, quarters and so on, from the end."""
    width = len(items)
    while width:
        for end in range(len(items), 0, -width):
            rest = items[: max(0, end - width)] + items[end:]
            if len(rest) >= least and fails(rest):
                items = rest
        width = min(width // 2, len(items))
    return items


def smaller(tree, fails, kept):
    """One pass over `tree`. `fails` says whether the failure remains with another tree in its place."""
    if isinstance(tree, tuple):
        for i, item in enumerate(tree):
            before, after = tree[:i], tree[i + 1 :]
            tree = (*before, smaller(item, lambda new, a=before, b=after: fails((*a, new, *b)), kept), *after)
        return tree
    if not is_dataclass(tree):
        return tree
    if isinstance(tree, Call):
        for term in tree.terms:
            if term.type == tree.type and fails(term):
                return term
    names = [field.name for field in fields(tree) if field.name not in kept]
    for name in sorted(names, key=lambda name: name != "transactions"):  # fewer of those make every other try cheaper

        def fails_with(new, whole=tree, field=name):
            return fails(replace(whole, **{field: new}))

        part = getattr(tree, name)
        if name in REMOVABLE:
            part = fewer(part, REMOVABLE[name], fails_with)
        tree = replace(tree, **{name: smaller(part, fails_with, kept)})
    return tree


def shrink(program, fails, kept=()):
    """Leaves alone the fields that `kept` names."""
    while (shrunk := smaller(program, fails, kept)) != program:
        program = shrunk
    return program
