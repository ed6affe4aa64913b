"""The glossary's spellings, and how they give way to a user's own names."""

import json
import re
from collections import Counter

import pandas as pd
import pytest

import engine
from engine.render.glossary import TERMS, glossary_entries


def spellings(entries):
    return {one for entry in entries for one in entry["spellings"]}


def test_each_spelling_means_one_term_and_each_definition_is_a_sentence():
    counts = Counter(one for entry in glossary_entries([]) for one in entry["spellings"])
    assert max(counts.values()) == 1
    assert {"auc", "held out", "segment", "segments", "c4.5", "r²", "95% interval"} <= set(counts)
    # The browser puts them in a regular expression, and escapes only the full stop.
    assert all(re.fullmatch(r"[\w .%]+", one) for one in counts)
    assert all(re.fullmatch(r"[A-Z][^\n]+\.", term.definition) for term in TERMS.values())


@pytest.mark.parametrize(
    ("own", "withheld"),
    [
        (["Depth"], {"depth"}),
        (["capital-gain", "ski lift (2024)"], {"gain", "lift"}),
        (["Held out"], {"held out"}),
        (["bill_depth_mm", "against", "uplift"], set()),
    ],
)
def test_a_spelling_is_withheld_if_it_is_a_word_of_the_users(own, withheld):
    entries = glossary_entries(own)
    assert spellings(glossary_entries([])) - spellings(entries) == withheld
    assert len(entries) == len(TERMS)


def test_a_report_withholds_its_models_columns_levels_and_classes():
    X = pd.DataFrame({"depth": [1, 2, 3, 4], "access": ["lift", "stairs"] * 2})
    model = engine.CARTClassifier().fit(X, ["gain", "gain", "loss", "loss"])
    data = json.loads(re.search('id="report">(.*?)</script>', engine.to_html(model))[1])
    withheld = spellings(glossary_entries([])) - spellings(data["glossary"])
    assert withheld == {"depth", "lift", "gain", "loss"}
