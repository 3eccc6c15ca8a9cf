"""The files of the convolution sweep: its layers, and the results from which it resumes."""

import tempfile
import unittest
from pathlib import Path

from conv.layers import COLUMNS, Layer, read_layers, sample
from conv.results import NHWC, OURS, Result, Results

LAYER = Layer(1, 8, 14, 12, 16, 3, 3, 1, 1, 2, 2, 1, 1, 4, 1)
ROW = "1,8,14,12,16,3,3,1,1,2,2,1,1,4,1"
HEADER = ",".join(COLUMNS)


class SweepFiles(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "file.csv")

    def layers_in(self, text):
        self.path.write_text(text, encoding="utf-8")
        return read_layers(self.path)

    def test_layers_are_read_as_spreadsheets_save_them(self):
        text = f"\ufeff{HEADER.upper()},note\r\n\r\n{ROW},a\r\n{ROW},b"
        for delimiter in ",;\t":
            self.assertEqual(self.layers_in(text.replace(",", delimiter)), [LAYER])
        self.assertEqual(LAYER.output_shape, (1, 7, 6, 16))

    def test_a_bad_layer_is_refused_with_its_line(self):
        for row, cause in (
            (ROW.replace("14", "x"), "`height` is `x`"),
            (ROW.replace(",4,", ",3,"), "`groups` must divide"),
            (ROW.replace(",2,2,", ",0,2,"), "`stride_h` cannot be 0"),
            ("1,8", "`height` is ``"),
        ):
            with self.assertRaisesRegex(ValueError, f"file.csv:3: {cause}"):
                self.layers_in(f"{HEADER}\n{ROW}\n{row}\n")

    def test_the_samples_share_no_layer(self):
        layers = list(range(2000))
        both = sample(layers, "tuning") + sample(layers, "report")
        self.assertEqual(len(set(both)), 1300)

    def test_a_sweep_resumes_after_a_line_that_was_cut_short(self):
        result = Result(0.25, 64, {(OURS, 1): 0.5, (NHWC, 1): 2.0})
        Results(self.path).add(LAYER, result)
        with self.path.open("a") as file:
            file.write("1,3,22")
        resumed = Results(self.path)
        self.assertEqual(resumed.by_layer, {LAYER: result})
        resumed.add(LAYER, Result(failure='one, "two"\nthree'))
        self.assertEqual(Results(self.path).by_layer[LAYER].failure, 'one, "two"\\nthree')

    def test_another_file_is_left_as_it_is(self):
        self.path.write_text("mine\n")
        self.assertRaisesRegex(ValueError, "not from a sweep", Results, self.path)
        self.assertEqual(self.path.read_text(), "mine\n")


if __name__ == "__main__":
    unittest.main()
