from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.data import imports
from experiments.models import Event, Experiment
from experiments.problems import TooLarge

SAMPLES = Path(__file__).parents[2] / "data" / "imports"
SUMMARY = (SAMPLES / "summary.csv").read_text()


@pytest.fixture
def upload(editor):
    def upload(text, what="results", *, seen=True, client=editor, **fields):
        file = SimpleUploadedFile("Spring test.csv", text.encode())
        previewed = f"{what} {file.size} {file.name}" if seen else "another file"
        posted = {"what": what, "file": file, "previewed": previewed, **fields}
        return client.post("/p/shop/import", posted)

    return upload


def test_a_preview_keeps_nothing_and_confirming_keeps_it(api, upload):
    preview = upload(SUMMARY, seen=False, keep="1", key="unseen").text
    for expected in ("Visitors (found)", "12,395", "line 4: a total", 'value="spring-test"'):
        assert expected in preview
    assert not Experiment.objects.exists()

    assert upload(SUMMARY, keep="1", key="spring").url == "/p/shop/e/spring/"
    assert api.counts("spring") == {"Control": (12480, 611), "Green-button": (12395, 702)}
    assert "has this key" in upload(SUMMARY, keep="1", key="spring").text


def test_one_experiment_is_picked_from_several(api, upload):
    text = "experiment,arm,users,orders\nx,a,9,1\nx,b,8,2\ny,a,70,3\ny,b,60,4"
    assert '<option value="y">' in upload(text, keep="1", key="k").text
    assert '<option value="y" selected>' in upload(text, experiment="y").text
    upload(text, experiment="y", keep="1", key="k")
    assert api.counts("k") == {"a": (70, 3), "b": (60, 4)}


def test_an_imported_experiment_has_every_page(upload, editor):
    upload((SAMPLES / "daily-semicolons.csv").read_text("utf-8"), keep="1", key="news")
    for path in ("", "history", "segments", "export", "report"):
        assert editor.get(f"/p/shop/e/news/{path}").status_code == 200
    assert "units.csv" not in editor.get("/p/shop/e/news/export").text
    assert "within 3 days" not in editor.get("/p/shop/e/news/").text


def test_only_a_file_with_dates_gets_charts_over_time(upload, editor):
    upload((SAMPLES / "daily-semicolons.csv").read_text("utf-8"), keep="1", key="daily")
    upload(SUMMARY, keep="1", key="summary")
    charts = [editor.get(f"/p/shop/e/{key}/").text.count("<canvas") for key in ("daily", "summary")]
    assert charts == [4, 1]


def test_a_refusal_is_shown_and_nothing_is_kept(upload, viewer, monkeypatch):
    impossible = (SAMPLES / "impossible.csv").read_text()
    assert "line 3 has more" in upload(impossible, keep="1", key="k").text
    assert "saved web page" in upload("<html><body>Sign in</body></html>").text
    assert "use letters, digits" in upload(SUMMARY, keep="1", key="no spaces").text.lower()
    assert upload(SUMMARY, client=viewer, keep="1", key="k").status_code == 403
    monkeypatch.setattr(imports, "MAX_BYTES", 10)
    assert isinstance(upload(SUMMARY, keep="1", key="k").context["problem"], TooLarge)
    assert not Experiment.objects.exists()


def test_offline_conversions_are_previewed_then_counted_once(api, upload):
    api.create()
    api.allocate("ada")
    now = datetime.now(UTC).isoformat()
    text = f"unit,event,time\nada,purchase,{now}\nbob,purchased,{now}"
    preview = upload(text, "events").text
    assert "2 units in the file, 1 is in an experiment" in preview
    assert preview.count("No experiment measures it") == 1
    assert not Event.objects.exists()
    for _ in range(2):
        assert upload(text, "events", keep="1").status_code == 302
    assert (Event.objects.count(), api.totals()) == (2, (1, 1))


@pytest.mark.parametrize("installation", ["embedded"], indirect=True)
def test_in_a_browser_an_ambiguous_file_asks_until_it_is_clear(installation, page, sign_in):
    installation.create_key()
    url = installation.serve().url
    sign_in(page, installation, url)
    page.goto(f"{url}/p/shop/import")
    with (installation.folder / "huge.csv").open("wb") as huge:
        huge.truncate(2 * imports.MAX_BYTES)
    page.get_by_label("File", exact=True).set_input_files(huge.name)
    page.get_by_text("takes a file of up to 50 MB").wait_for()

    text = "Day,Arm,Users,Clicks,Orders\n01/02/2026,old,900,50,20\n01/02/2026,new,800,60,35\n"
    file = {"name": "spring.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("File", exact=True).set_input_files(file)

    page.get_by_text("Which column is the outcome?").wait_for()
    page.get_by_label("Outcome").select_option("Orders")
    page.get_by_text("may be 2026-02-01 or 2026-01-02").wait_for()
    page.get_by_label("Dates", exact=True).select_option("Month first")
    page.get_by_label("Key").fill("kept")
    page.get_by_role("button", name="Keep the experiment").click()
    page.wait_for_url("**/e/kept/")

    page.get_by_role("link", name="Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Daily as CSV").click()
    assert '2026-01-02,"UTC","new",800,35' in download.value.path().read_text()
    page.get_by_role("link", name="Open the report").click()
    page.get_by_text("From raw counts to these figures").wait_for()
