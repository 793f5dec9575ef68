"""Loaded with `-p` into a run under test, and its workers. It calls the functions that $PLANT names."""

import os


def pytest_configure():
    import fault_mishaps

    names = os.environ["PLANT"].split()
    if "with_report" not in names:
        from harness.report import publishing

        publishing.files_of = lambda *_: {}  # Drawing figures takes longer than the rest.
    for name in set(names) - {"with_report"}:
        if hasattr(fault_mishaps, name):
            getattr(fault_mishaps, name)()
        else:
            import fault_catalogue

            fault_catalogue.FAULTS[name].plant()
