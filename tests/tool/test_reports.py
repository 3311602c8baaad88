"""The pages of study and fit, as files and in a browser."""

import html
import json
import os
import re
import shutil
import subprocess
import unittest
from xml.etree import ElementTree

from table_support import ToolCase, made_rows

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
NAME = '<img src=x onerror="document.title=1">&直径'

# Runs in a copy of the page, and leaves what the browser laid out in the body's data-found attribute.
PROBE = """<script>
const spills = [];
for (const svg of document.querySelectorAll("svg")) {
  const frame = svg.getBoundingClientRect();
  for (const text of svg.querySelectorAll("text")) {
    const box = text.getBoundingClientRect();
    if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1 || box.bottom > frame.bottom + 1)
      spills.push(text.textContent);
  }
}
document.body.dataset.found = JSON.stringify({
  spills, images: document.images.length, text: document.body.innerText,
  titles: [...document.querySelectorAll("svg > title")].map(title => title.textContent),
  findingTop: document.querySelector(".finding").getBoundingClientRect().top,
  overflows: document.documentElement.scrollWidth > innerWidth});
</script>"""


class Reports(ToolCase):
    def setUp(self):
        super().setUp()
        for name, rows in (("source.csv", made_rows(80, 1, scale=10)), ("target.csv", made_rows(40, 2))):
            self.write(name, [{NAME: row["speed"], "power": row["power"], "y (mm)": row["y"]} for row in rows])
        self.pair = ("--source", "source.csv", "--target", "target.csv", "--outputs", "y", "--trials", 0, "--folds", 3,
                     "--report", "page.html")

    def laid_out(self):
        page = (self.folder / "page.html").read_text(encoding="utf-8")
        self.assertNotRegex(page, r"<script|<link|href=|url\(")
        probed = self.folder / "probed.html"
        probed.write_text(re.sub(r"<meta http-equiv[^>]*>", "", page).replace("</body>", PROBE + "</body>"), encoding="utf-8")
        flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--disable-quic", "--window-size=900,700",
                 f"--user-data-dir={self.folder / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        dom = subprocess.run([BROWSER, *flags, "--dump-dom", probed.as_uri()], capture_output=True, encoding="utf-8",
                             timeout=180, check=True).stdout
        found = json.loads(html.unescape(re.search(r'data-found="([^"]*)"', dom)[1]))
        self.assertEqual((found["spills"], found["images"], found["overflows"]), ([], 0, False))
        self.assertLess(found["findingTop"], 200)
        self.assertIn(NAME, found["text"])
        self.assertIn("Predicted y (mm)", found["text"])
        return " ".join(found["titles"])

    @unittest.skipUnless(BROWSER, "Chromium is not installed")
    def test_the_study_page(self):
        self.call("study", *self.pair, "--models", "depthwise,ridge")
        titles = self.laid_out()
        for title in ("Parity", "Skill scores", "Importance", "MMD"):
            self.assertIn(title, titles)

    @unittest.skipUnless(BROWSER, "Chromium is not installed")
    def test_the_fit_page(self):
        self.call("fit", *self.pair, "--model", "ridge", "--out", "model.json", "--material", "ge", "--source-material", "si")
        titles = self.laid_out()
        for title in ("Parity", "Importance", "MMD", "Material properties"):
            self.assertIn(title, titles)

    def test_plots_are_saved_singly_as_well_formed_svg(self):
        self.call("fit", *self.pair, "--model", "ridge", "--out", "model.json", "--plots", "plots")
        files = sorted((self.folder / "plots").iterdir())
        self.assertEqual(len(files), (self.folder / "page.html").read_text(encoding="utf-8").count("<svg"))
        for file in files:
            self.assertEqual(ElementTree.parse(file).getroot().tag, "{http://www.w3.org/2000/svg}svg")
