"""What the case files cannot say: the command without -F and -D, its streams, and the bundled example."""

import re

from harness import ROOT, CommandTest

CHAIN = """.decl n(x: number)
n(0).
n(x + 1) :- n(x), x < 9999.
.output n
"""


class Command(CommandTest):
    def test_example(self):
        example = ROOT / "examples" / "reach"
        done = self.command("-F", example / "facts", example / "reach.dl")
        self.assertEqual((done.stdout, done.stderr), ("needs\t22\n", ""))
        self.assertEqual(self.read("application.csv"), "browser\t6\neditor\t5\n")
        self.assertEqual(self.read("on_cycle.csv"), "fonts\nshaper\n")

    def test_word_size_is_where_gigahorse_cuts_it(self):
        for flags, bits in (([], "64"), (["--word-size", "32"], "32")):
            self.assertEqual(self.command("--version", *flags).stdout.splitlines()[2][11:13], bits)

    def test_every_listed_kernel_table_runs(self):
        self.write("p.dl", CHAIN + ".printsize n")
        tables = self.command("--version").stdout.splitlines()[1].split()[1:]
        self.assertIn("baseline", tables)
        for table in tables:
            self.assertEqual(self.command("p.dl", "--kernels", table).stdout, "n\t10000\n")

    def test_help_and_its_absence(self):
        self.assertIn("--fact-dir", self.command("-h").stdout)
        self.assertIn("no program was given", self.command("--check", status=1).stderr)
        self.assertIn("-F needs a value", self.command("p.dl", "-F", status=1).stderr)
        self.assertIn("absent.dl", self.command("absent.dl", status=1).stderr)

    def test_a_name_after_two_dashes_is_the_program(self):
        self.write("-p.dl", "#define ONE 1\n.decl r(x: number)\nr(ONE).\n.printsize r")
        self.assertEqual(self.command("--", "-p.dl").stdout, "r\t1\n")

    def test_pragmas_name_the_directories(self):
        self.write("p.dl", '.pragma "fact-dir" "a"\n.pragma "output-dir" "a"\n.decl r(x: number)\n.input r\n.output r')
        self.write("a/r.facts", "5\n")
        self.command("p.dl")
        self.assertEqual(self.read("a/r.csv"), "5\n")

    def test_warnings_avoid_the_word_error_and_can_be_silenced(self):
        program = '.type T\n.decl r(x: T)\nr("a").\n.decl s(x: T)\ns(x) :- r(x), match("(", x).\n.output s\n'
        self.write("p.dl", program)
        self.write("quiet.dl", '.pragma "no-warn"\n' + program)
        warnings = self.command("p.dl").stderr
        self.assertEqual(warnings.count(": warning["), 2)
        self.assertNotIn("error", warnings.lower())
        self.assertEqual(self.command("p.dl", "-w").stderr, "")
        self.assertEqual(self.command("quiet.dl").stderr, "")

    def test_the_caret_allows_for_tabs_and_long_characters(self):
        self.write("p.dl", '.decl r(x: symbol)\n\tr("été") :- absent().\n')
        self.assertIn("      | \t            ^", self.command("p.dl", status=1).stderr)

    def test_a_failed_write_to_standard_output(self):
        self.write("p.dl", CHAIN)
        self.write("small.dl", CHAIN + ".printsize n")
        with open("/dev/full", "wb") as full:
            for arguments in (["-D-", "p.dl"], ["small.dl"], ["--help"]):
                message = self.command(*arguments, status=1, stdout=full).stderr
                self.assertEqual(
                    message, "natterjack: error: cannot write to standard output: No space left on device\n"
                )

    def test_profile(self):
        self.write("p.dl", CHAIN)
        self.command("-pcosts.txt", "p.dl")
        for table in (self.read("costs.txt"), self.command("-p", "-", "p.dl").stdout):
            rounds, rows = re.search(r"(\d+) +(\d+) +[\d.]+ [KM]iB  p\.dl:3: n\(x \+ 1\)", table).groups()
            self.assertGreaterEqual(int(rounds), 9999)
            self.assertEqual(rows, "9999")
        self.assertIn("No space left", self.command("-p/dev/full", "p.dl", status=1).stderr)

    def test_explain_still_runs_the_program(self):
        self.write("p.dl", CHAIN)
        plans, trace = (self.command(flag, "p.dl").stdout for flag in ("--explain", "--explain=trace"))
        self.assertIn("n(", plans)
        self.assertIn("n(", trace)
        self.assertNotEqual(plans, trace)
        self.assertEqual(self.read("n.csv").count("\n"), 10000)
