"""The table of wins and losses, which each benchmark fills in part."""

import tempfile
import unittest
from pathlib import Path

from harness.standings import Goal, Standing, enter_standings

PAGE = "Before.\n\n<!-- standings: Wins and losses -->\n<!-- end -->\n\nAfter.\n"


def standing(work, *ratios):
    result = Standing(work, "a peer", Goal.of(1.5, worst=0.9))
    for ratio in ratios:
        result.add(ratio, threads=1)
    return result


class Standings(unittest.TestCase):
    def test_a_cell_that_misses_either_part_of_its_goal_is_bold(self):
        for ratios, cell in (
            ((1, 4), "2.00 (1.00)"),
            ((1, 1), "**1.00 (1.00)**"),
            ((0.5, 8), "**2.00 (0.50)**"),
            ((3, None, float("nan")), "3.00"),
        ):
            self.assertEqual(standing("work", *ratios).cells()[3:7], [cell, "", "", ""])

    def test_a_run_replaces_only_the_rows_that_it_measured(self):
        page = Path(self.enterContext(tempfile.TemporaryDirectory()), "page.md")
        page.write_text(PAGE)
        enter_standings(page, [standing("first", 2), standing("second", 3)])
        enter_standings(page, [standing("third", 5), standing("second"), standing("first", 4)])
        lines = page.read_text().splitlines()
        self.assertEqual((lines[0], lines[-1]), ("Before.", "After."))
        rows = [line.split(" | ") for line in lines if "a peer" in line]
        self.assertEqual(
            [(row[0], row[3]) for row in rows],
            [("| first", "4.00"), ("| second", "3.00"), ("| third", "5.00")],
        )

    def test_a_page_without_the_table_is_refused(self):
        page = Path(self.enterContext(tempfile.TemporaryDirectory()), "page.md")
        page.write_text("Nothing.\n")
        with self.assertRaisesRegex(ValueError, "has no table"):
            enter_standings(page, [standing("first", 2)])


if __name__ == "__main__":
    unittest.main()
