"""`python -m tests.golden [NAME ...]` stores the numbers of new plugins and of new versions.

It exits with 1, and leaves the file alone, where a stored version's numbers have changed.
"""

import sys

from tests.golden import stored


def main(names):
    subjects = stored.built_ins() | {"protocol": None}
    if unknown := set(names) - {title.split()[-1] for title in subjects}:
        return f"there is no built-in called {', '.join(sorted(unknown))}"
    refusals = []
    for title, plugin_class in subjects.items():
        if names and title.split()[-1] not in names:
            continue
        if plugin_class and (missing := stored.missing_packages(plugin_class)):
            print(f"skipped {title}, which needs {', '.join(missing)}")
            continue
        entry = stored.measure(plugin_class)
        try:
            if stored.add(title, entry):
                print(f"added {title}, version {entry.version}")
        except ValueError as error:
            refusals.append(str(error))
    return "\n".join(refusals) or 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
