import json
import subprocess

from tests.servers import HARVEST, clean_environment


def test_two_screeners_a_correction_and_the_report(shared_server, api, tmp_path):
    def harvest(*arguments, typed=""):
        variables = clean_environment(HARVEST_SERVER=shared_server.url, OPENALEX_URL=api.url)
        done = subprocess.run(
            [*HARVEST, *arguments],
            input=typed,
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, done.stderr

    api.add(1, "Naps", abstract="long " * 1000 + "ending", is_retracted=True)
    api.add(2, "Soil")
    crawl = [
        "crawl",
        "openalex",
        "W1",
        "W2",
        "--name",
        "two",
        "--by",
        "Ann",
        "--workers",
        "1",
        "--strategy",
        "bfs",
    ]
    _, shown = harvest(*crawl, typed="y\nno idea\nn Wrong topic\n")
    assert "RETRACTED" in shown and "ending" in shown and shown.count("Is it a target?") == 3

    output, shown = harvest("screen", "two", "--by", "Bo", typed="y\ny\n")
    assert "Ann" not in shown and "Wrong" not in shown
    assert "agreed on 1 of the 2" in output and "Open conflicts: 1" in output
    output, _ = harvest("screen", "two", "--by", "Cy", "--conflicts", typed="no: off topic\n")
    assert "Wrong topic" in output and "Open conflicts: 0" in output
    harvest("screen", "two", "--by", "Ann", "--correct", "naps", typed="n retracted\n")

    report = json.loads(harvest("report", "two", "--json", "-o", "flow.svg")[0])
    assert report["databases"]["exclusion_reasons"] == {"retracted": 1, "off topic": 1}
    assert (tmp_path / "flow.svg").read_text().startswith("<svg")
