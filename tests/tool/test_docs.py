"""The manual's links lead somewhere, and each C++ listing stands in the example that is named above it."""

import pathlib
import re
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}
LISTING = re.compile(r"(?:<!-- (examples/\S+) -->\n *)?```(?:cpp|c\+\+)\n(.*?)```", re.S)
INCLUDE = re.compile(r"^ *#include (\S+).*$", re.M)


class Manual(unittest.TestCase):
    def test_links_lead_to_files(self):
        for page, text in PAGES.items():
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S)
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
                with self.subTest(page=page.name, target=target):
                    self.assertTrue((page.parent / target).exists())

    def test_listings_stand_in_their_examples(self):
        listings = [(page, *found) for page, text in PAGES.items() for found in LISTING.findall(text)]
        self.assertTrue(listings)
        for page, example, listing in listings:
            with self.subTest(page=page.name, example=example, start=listing[:40]):
                self.assertTrue(example, "put <!-- examples/FILE --> on the line above the listing")
                source = (ROOT / example).read_text(encoding="utf-8")
                self.assertLessEqual(set(INCLUDE.findall(listing)), set(INCLUDE.findall(source)))
                code = "".join(INCLUDE.sub("", listing).split())
                self.assertTrue(code in "".join(INCLUDE.sub("", source).split()), "the example differs")
