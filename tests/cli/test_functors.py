"""Functors from functors.c and from the example library."""

import os

from harness import BUILD, CommandTest

WORDS = {bits: BUILD / "tests" / f"words{bits}" for bits in (32, 64)}

PLAIN = """.functor minus_one(): number
.functor complement(x: unsigned): unsigned
.functor halve(x: float): float
.functor describe(a: number, b: float, c: symbol, d: unsigned): symbol
.decl word(w: symbol)
word("frog"). word("toad").
.decl r(text: symbol)
r(@describe(@minus_one(), @halve(2.5), w, @complement(1))) :- word(w).
.output r
"""


class Functors(CommandTest):
    def expect_plain(self, bits):
        self.assertEqual(self.read("r.csv"), "".join(f"-1 1.25 {word} {2**bits - 2}\n" for word in ("frog", "toad")))
        (self.folder / "r.csv").unlink()

    def test_every_kind_at_both_word_sizes(self):
        self.write("p.dl", PLAIN)
        for bits, directory in WORDS.items():
            self.command("p.dl", "-L", "absent", "-L", directory, f"--word-size={bits}")
            self.expect_plain(bits)

    def test_ways_to_find_a_library(self):
        self.write("p.dl", PLAIN)
        self.write("pragma.dl", f'.pragma "libraries" "mine"\n.pragma "library-dir" "lib"\n{PLAIN}')
        self.write("lib/libbroken.so", "not a library")
        (self.folder / "lib/libmine.so").symlink_to(WORDS[64] / "libfunctors.so")
        for arguments in (["pragma.dl"], ["p.dl", "-Llib", "-lbroken", "-lmine"], ["p.dl", "-l", "lib/libmine.so"]):
            self.command(*arguments)
            self.expect_plain(64)
        self.command("p.dl", env=os.environ | {"LD_LIBRARY_PATH": str(WORDS[64])})
        self.expect_plain(64)
        message = self.command("p.dl", "-Llib", "-lbroken", status=1).stderr
        self.assertRegex(message, r"p\.dl:\d+:\d+: error\[missing-functor\].*libbroken\.so")

    def test_null_is_no_result(self):
        program = (
            ".functor name_of_one(x: number): symbol\n.decl n(x: number)\nn(1). n(2).\n.decl r(s: symbol)\n.output r\n"
        )
        self.write("guarded.dl", program + "r(@name_of_one(x)) :- n(x), x < 2.")
        self.write("bare.dl", program + "r(@name_of_one(x)) :- n(x).")
        self.command("guarded.dl", "-L", WORDS[64])
        self.assertEqual(self.read("r.csv"), "one\n")
        self.assertIn("the functor gave no result", self.command("bare.dl", "-L", WORDS[64], status=1).stderr)

    def test_a_stateful_functor_is_refused_only_if_a_live_rule_calls_it(self):
        program = ".functor with_tables(): number stateful\n.decl r, s(x: number)\nr(@with_tables()).\ns(1).\n"
        self.write("dead.dl", program + ".printsize s")
        self.write("live.dl", program + ".printsize r")
        self.assertEqual(self.command("dead.dl").stdout, "s\t1\n")
        self.assertIn('functor "with_tables" is stateful', self.command("live.dl", "-L", WORDS[64], status=1).stderr)

    def test_a_hosted_functor_builds_a_record(self):
        program = """.type Pair = [length: unsigned, half: float]
            .functor length_and_half(s: symbol, x: float): Pair
            .decl r(p: Pair)
            .output r
            """
        self.write("p.dl", program + 'r(@length_and_half("toad", -3.0)).')
        self.write("none.dl", program + 'r(@length_and_half("", 1.0)).')
        self.command("p.dl", "-L", WORDS[64])
        self.assertEqual(self.read("r.csv"), "[4, -1.5]\n")
        self.assertIn("the functor gave no result", self.command("none.dl", "-L", WORDS[64], status=1).stderr)

    def test_the_example_library_beside_the_default_one(self):
        self.write(
            "p.dl",
            """.type List = [head: symbol, tail: List]
            .functor to_string_hex(value: unsigned): symbol stateful
            .functor list_concat(a: List, b: List): List stateful
            .functor list_append(a: List, last: symbol): List stateful
            .functor complement(x: unsigned): unsigned
            .decl r(n: number, l: List)
            .output r
            r(1, @list_append(nil, @to_string_hex(@complement(0)))).
            r(2, @list_concat(["a", ["b", nil]], @list_append(["c", nil], "d"))).
            r(3, @list_concat(nil, nil)).
            """,
        )
        for bits, directory in WORDS.items():
            self.command("p.dl", "-L", BUILD, "-L", directory, "-lstateful", f"--word-size={bits}")
            self.assertEqual(self.read("r.csv"), f"1\t[{'f' * (bits // 4)}, nil]\n2\t[a, [b, [c, [d, nil]]]]\n3\tnil\n")
