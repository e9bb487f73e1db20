"""The shell on a pseudo-terminal: prompts, tables, history, completion and Ctrl-C."""

import os
import re
import termios
import time

from harness import TIMEOUT_SECONDS, TerminalTest

PROMPT = r"(nj[>*]|\.\.\.) $"
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


class Editing(TerminalTest):
    def start(self):
        process = self.spawn()
        self.assertIn("Type .help", self.screen(until=PROMPT))
        return process

    def press(self, keys):
        """libedit shows its prompt before it takes over the terminal, which until then acts on keys itself."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while termios.tcgetattr(self.terminal)[3] & termios.ICANON and time.monotonic() < deadline:
            time.sleep(0.001)
        os.write(self.terminal, keys.encode())

    def enter(self, line):
        """What is shown after the line, up to and with the next prompt."""
        self.press(line + "\n")
        return self.screen(until=r"\n(?s:.*)" + PROMPT).partition("\n")[2].replace("\r", "")

    def test_a_statement_takes_several_lines_and_rows_are_aligned(self):
        process = self.start()
        self.assertEqual(self.enter('town("Ely", 20256). town("東京", 7).'), "nj> ")
        self.assertEqual(self.enter("?- town(name,"), "... ")
        table = "name  people\n----  ------\nEly    20256\n東京       7\n(2 rows)\nnj> "
        self.assertEqual(self.enter("people)."), table)
        self.assertEqual(self.enter(".printsize town"), "town\t2\nnj> ")
        self.assertIn(".quit to leave", self.enter("exit"))
        self.assertEqual(self.enter(".begin"), "nj* ")
        self.assertIn("error[unknown-relation]", self.enter(".size twon"))
        self.assertEqual(self.enter(".commit"), "nj> ")
        self.press(CTRL_D)
        self.assertEqual(process.wait(TIMEOUT_SECONDS), 0)

    def test_history_holds_whole_statements_and_outlives_the_process(self):
        process = self.start()
        self.enter("?- x = 6 *")
        self.enter("  7.")
        self.assertIn("\n42\n", self.enter(UP))
        self.press(".quit\n")
        self.assertEqual(process.wait(TIMEOUT_SECONDS), 0)
        self.start()
        self.assertIn("\n42\n", self.enter(UP + UP))

    def test_tab_completes_commands_relations_and_files(self):
        self.write("numbers.facts", "5\n6\n")
        self.start()
        self.enter("number_of_things(1).")
        self.assertEqual(self.enter(".inse\tnum\tnum\t"), "nj> ")
        self.assertEqual(self.enter("-num\t1)."), "nj> ")
        self.assertEqual(self.enter(".si\tnum\t"), "number_of_things\t2\nnj> ")

    def test_ctrl_c_abandons_only_the_statement(self):
        self.start()
        self.enter("n(0).")
        self.assertEqual(self.enter("n("), "... ")
        self.press(CTRL_C)
        self.screen(until="nj> $")
        for _ in range(2):
            self.press("n(x + 1) :- n(x).\n")
            self.screen(until=r"\d+ facts")
            os.write(self.terminal, CTRL_C.encode())
            self.assertIn("error[interrupted]", self.screen(until=PROMPT))
        self.assertEqual(self.enter(".size n"), "n\t1\nnj> ")

    def test_ctrl_c_cuts_a_table_short(self):
        self.start()
        self.press("?- :range(0, x, 1000000).\n")
        self.screen(until="----")
        os.write(self.terminal, CTRL_C.encode())
        self.assertTrue(re.search(r"\(1000000 rows, not all shown\)", self.screen(until=PROMPT)))
        self.assertEqual(self.enter("?- 1 < 2."), "true\nnj> ")
