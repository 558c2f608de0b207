"""What staff do to a log, through the real commands."""

import re

from click.testing import CliRunner

from voxbooth.cli.main import main
from voxbooth.store.opening import open_index
from voxbooth.store.period import Period


def staff(folder, *arguments):
    """Run a command on a log folder, see that it works, and return what it printed."""
    arguments = [*map(str, arguments), f"--log-dir={folder}"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def visits_in(*folders):
    """Return the visits that count."""
    with open_index(folders, may_be_empty=True) as index:
        return [index.visit(entry) for entry in index.entries(Period())]


def findings_in(*folders):
    """Return, by the visit's id, whether a disorder was found."""
    with open_index(folders) as index:
        found = [each for each in index.entries(Period()) if each.disorder is not None]
        return {index.visit(entry).id: bool(entry.disorder) for entry in found}


def bytes_in(folder):
    """Return everything in a folder's files, hidden ones too."""
    return b"\n".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


def lists_in(printed):
    """Return the lists that a command printed: by title, the rows as dictionaries by column."""
    lists = {}
    for title, header, body in re.findall(
        r"^(\S.*?)(?:: [\d,]+)?\n(  .*)\n((?:  .*\n)*)", printed, re.M
    ):
        columns = list(re.finditer(r"\S+(?: \S+)*", header))
        ends = [column.start() for column in columns[1:]] + [None]
        lists[title] = [
            {
                name[0]: line[name.start() : end].strip()
                for name, end in zip(columns, ends, strict=True)
            }
            for line in body.splitlines()
        ]
    return lists


def codes_in(printed):
    """Return the codes on each printed list that has any."""
    lists = lists_in(printed).items()
    return {title: [row["Code"] for row in rows] for title, rows in lists if "Code" in rows[0]}
