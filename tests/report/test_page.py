from browser import browser
from support import ROOT, cli, need


def test_the_page_needs_no_network_and_fits_a_phone_and_a_desktop(tmp_path):
    need("chromium")
    report = tmp_path / "report.html"
    cli("report", ROOT / "tests/results/format-1", "-o", report)
    with browser(tmp_path / "profile") as page:
        for width in (400, 1400):
            page.open(report, width)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
            assert len(drawn) >= 5 and all(drawn)
        headings = page.evaluate("[...document.querySelectorAll('h2')].map(h => h.textContent)")
        assert headings[:3] == ["Which to use", "What each mechanism blocks", "Findings"]
        assert headings[-1] == "Conditions"
        assert "seccomp: " in page.evaluate("document.body.textContent")
        urls = {each["request"]["url"] for each in page.heard("Network.requestWillBeSent")}
        assert {url for url in urls if not url.startswith("data:")} == {report.as_uri()}
        assert not page.heard("Log.entryAdded") and not page.heard("Runtime.exceptionThrown")
