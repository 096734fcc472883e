import inspect
import re
import runpy
from pathlib import Path
from pkgutil import resolve_name

import pytest

import tfal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_python_examples_run(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})


def test_the_map_of_the_sources_names_real_code_and_tests():
    rows = re.findall(r"\| `([\w.]+)` \| `(test_\w+)` \|", (ROOT / "docs/sources.md").read_text(encoding="utf-8"))
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert len(rows) > 20
    assert [row for row in rows if not callable(resolve_name(f"tfal.{row[0]}")) or f"def {row[1]}(" not in tests] == []


def test_the_api_reference_has_every_public_name_and_each_samplers_arguments():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    names = [name for module in (tfal, tfal.samplers, tfal.models, tfal.datasets) for name in module.__all__]
    assert [name for name in names if f"`{name}`" not in page] == []
    assert all(map(resolve_name, re.findall(r"`(tfal(?:\.\w+){2,})`", page)))
    for name in set(tfal.samplers.__all__) - {"Selection"}:
        listed = re.search(rf"^\|[^|]*`{name}`[^|]*\|(.*)\|$", page, re.MULTILINE)[1]
        keywords = list(inspect.signature(getattr(tfal.samplers, name)).parameters.values())[2:]
        assert re.findall("`(.*?)`", listed) == [str(p.replace(annotation=p.empty)) for p in keywords]


def test_the_citation_has_the_present_version():
    assert f"\nversion: {tfal.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"version = {{{tfal.__version__}}}" in (ROOT / "docs/citing.md").read_text(encoding="utf-8")


def test_the_benchmark_page_and_the_headlines_follow_from_the_stored_figures(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    report = runpy.run_path(str(ROOT / "benchmarks/report.py"))
    assert (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8") == report["page"]()
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    assert [sentence for sentence in report["headlines"]() if sentence not in readme] == []
