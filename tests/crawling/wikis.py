"""Debian's MediaWiki on a loopback port, filled with articles."""

import csv
import gzip
import os
import socket
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from xml.sax.saxutils import escape

INSTALLED = Path("/usr/share/mediawiki")
SETTINGS = """
$wgServer = 'http://' . ($_SERVER['HTTP_HOST'] ?? '127.0.0.1');
$wgJobRunRate = 0;
$wgCacheDirectory = __DIR__ . '/cache';
$wgDBservers = [['type' => 'sqlite', 'dbname' => 'my_wiki', 'dbDirectory' => __DIR__, 'load' => 1,
    'trxMode' => 'IMMEDIATE', 'variables' => ['synchronous' => 'OFF']]];
"""


def wikispeedia(folder, keep=lambda subjects: True):
    """The wikitext of each article whose subjects are kept: its links, and its subjects as categories."""
    with gzip.open(folder / "nodes.csv.gz", "rt", encoding="utf-8") as file:
        nodes = {row["id"]: (row["text"], row["class"].split("|")) for row in csv.DictReader(file)}
    nodes = {node: (title, subjects) for node, (title, subjects) in nodes.items() if keep(subjects)}
    links = defaultdict(list)
    with gzip.open(folder / "edges.csv.gz", "rt") as file:
        for one, other in csv.reader(file):
            if one in nodes and other in nodes:
                links[one].append(nodes[other][0])
                links[other].append(nodes[one][0])
    return {
        title: " ".join(
            [f"{title}.", *(f"[[{link}|*]]" for link in links[node])]
            + [f"[[Category:{subject}]]" for subject in subjects if subject]
        )
        for node, (title, subjects) in nodes.items()
    }


class Wiki:
    """`articles` maps titles to wikitext. A folder that holds a wiki already is served as it is."""

    def __init__(self, folder, articles):
        self._folder, self._settings = folder, folder / "LocalSettings.php"
        self._environment = os.environ | {"MW_CONFIG_FILE": str(self._settings)}
        if not self._settings.exists():
            self._install(articles)

    def __enter__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/api.php"
        command = ["php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", INSTALLED]
        self._process = subprocess.Popen(command, env=self._environment, stderr=subprocess.DEVNULL)
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return self
            time.sleep(0.02)
        raise RuntimeError("PHP's server did not start")

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _install(self, articles):
        options = ["--dbtype=sqlite", f"--dbpath={self._folder}", f"--confpath={self._folder}"]
        options += ["--extensions=TextExtracts", "--scriptpath=", "--pass=only-for-this-test"]
        self._maintain("install.php", *options, "Wiki", "Admin", env=None)
        self._settings.write_text(self._settings.read_text() + SETTINGS)
        pages = "".join(
            f"<page><title>{escape(title)}</title><revision><text>{escape(text)}</text></revision></page>"
            for title, text in articles.items()
        )
        (dump := self._folder / "dump.xml").write_text(f"<mediawiki>{pages}</mediawiki>", "utf-8")
        self._maintain("importDump.php", dump, env=self._environment)

    def _maintain(self, script, *arguments, env):
        command = ["php", INSTALLED / "maintenance" / script, *arguments]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
