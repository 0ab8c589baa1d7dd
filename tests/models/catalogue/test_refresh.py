"""How scripts/refresh_catalogue.py merges tables. Every table here is made up."""

import importlib
from pathlib import Path

import pytest

from ctxtui.models.catalogue.rows import Row, read_rows, write_rows


@pytest.fixture
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "scripts")
    return [importlib.import_module(f"catalogue_{name}") for name in ("merging", "tables", "files")]


def test_the_best_source_gives_the_window_and_a_server_keeps_its_own(scripts, tmp_path):
    merging, tables, files = scripts
    file = files.OpenModel("Maker/Finch-7B-Instruct", 32_768, "llmfit", None, "")
    catalogue = merging.Catalogue({"finch-7b": file}, {"wren-2": {"window": 9_000, "aliases": ["wren-two"]}})
    listings = [("gpt-9", 1_000), ("gpt-9-2031-01-02", 1_000), ("gpt-9-2030-01-02", 500), ("wren-2", 8_000)]
    catalogue.add_makers([tables.Listing(id, "first", size) for id, size in listings], is_leading=True)
    catalogue.add_makers([tables.Listing("gpt-9", "second", 7), tables.Listing("finch-7b-instruct", "second", 7)])
    resold = [("maker/finch-7b-instruct", 8_192), ("wren-two", 9_100), ("extract", 4_096)]
    catalogue.add_resellers([tables.Listing(id, "first", size, server="groq") for id, size in resold], is_leading=True)

    earlier = [Row("retired-1", 100, "old", keys=("retired-1",)), Row("gpt-9", 1, "old", keys=("gpt-9",))]
    write_rows(tmp_path / "models.txt", catalogue.models.finished(earlier))
    assert {row.name: (row.window, row.source) for row in read_rows(tmp_path / "models.txt")} == {
        "gpt-9": (1_000, "first"),
        "gpt-9-2030-01-02": (500, "first"),
        "wren-2": (9_000, "first+overrides"),
        "finch-7b": (32_768, "llmfit"),
        "retired-1": (100, "old"),
    }
    assert [(row.server, row.name, row.window) for row in catalogue.served.values()] == [("groq", "finch-7b", 8_192)]


def test_an_override_for_a_model_that_no_table_has_stops_the_script(scripts):
    with pytest.raises(SystemExit, match="wren-2, which no table gives a window"):
        scripts[0].Catalogue({}, {"wren-2": {"aliases": ["wren-two"]}}).models.finished([])


def test_litellm_s_longest_prompt_becomes_an_input_cap_where_the_window_is_split(scripts):
    tables = scripts[1]
    entry = {"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 272_000, "max_output_tokens": 128_000}
    (listing,) = tables.litellm({"gpt-9": entry, "gpt-9-embed": entry, "odd": {}}, tables.MAKERS[0])
    assert (listing.window, listing.input_cap, listing.output_cap) == (400_000, 272_000, 128_000)
