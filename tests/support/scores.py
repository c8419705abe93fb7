"""Small cases for the tests of scores and reports."""

from html.parser import HTMLParser

import numpy as np
from hypothesis import strategies as st

from surgphase.metrics import CellResult, score_videos

AWKWARD_NAMES = ["<script>alert(1)</script>", "=1+1", "$x$", "_x", r"$\frac$", '"><img src=x>', "Разрез"]


def samples(text):
    """Phase indices from digits, with "." for an unlabelled sample."""
    return np.array([-1 if character == "." else int(character) for character in text])


def evaluate(*pairs, phases="abc", fps=1, **options):
    """Score (truth, predicted) strings as the videos v0, v1..."""
    videos = {f"v{index}": tuple(map(samples, pair)) for index, pair in enumerate(pairs)}
    return score_videos(videos, list(phases), fps, **options)


def awkward_evaluation():
    """Every awkward name as a phase and as a video."""
    truth = np.repeat(np.arange(len(AWKWARD_NAMES)), 10)
    videos = {name: (truth, np.roll(truth, shift)) for shift, name in enumerate(AWKWARD_NAMES)}
    return score_videos(videos, AWKWARD_NAMES, fps=1)


def cell(accuracies, arm="arm", fold=0, budget=None, repeat=0, seed=0, labelled=10, pretraining=0, **rest):
    """A cell whose test videos have the given accuracies, in whole percent."""
    truth = np.repeat([0, 1], 50)
    videos = {name: (truth, np.r_[truth[:hits], 1 - truth[hits:]]) for name, hits in accuracies.items()}
    evaluation = score_videos(videos, ["cut", "sew"], fps=1) if videos else None
    return CellResult(arm, fold, budget, repeat, seed, labelled, pretraining, evaluation, **rest)


@st.composite
def sample_pairs(draw):
    """A truth and a prediction of one length, with runs of several samples."""
    runs = st.lists(st.tuples(st.integers(0, 2), st.integers(1, 12)), min_size=1, max_size=10)
    truth, predicted = (np.repeat(*zip(*draw(runs), strict=True)) for _ in range(2))
    return truth, np.resize(predicted, len(truth))


class Page(HTMLParser):
    """A page as a browser parses it: its tags, its pieces of text, its headings and its table rows."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.headings, self.rows = [], [], [], []
        self._in_row = False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self._in_row = True
            self.rows.append([])

    def handle_endtag(self, tag):
        self._in_row &= tag != "tr"

    def handle_data(self, data):
        if text := data.strip():
            self.texts.append(text)
            if self.lasttag == "h2":
                self.headings.append(text)
            if self._in_row:
                self.rows[-1].append(text)

    def attributes(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]
