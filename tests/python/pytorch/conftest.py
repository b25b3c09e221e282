def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="of PyTorch's operator samples, take one for each operator and type",
    )


def pytest_sessionfinish(session):
    """A run of all the samples fails if some lowering was never compared with eager mode."""
    options, reporter = (
        session.config.option,
        session.config.pluginmanager.get_plugin("terminalreporter"),
    )
    if hasattr(session.config, "workerinput") or options.quick or options.keyword:
        return
    reports = [report for kind in reporter.stats.values() for report in kind]
    if not any("operator_samples" in getattr(report, "nodeid", "") for report in reports):
        return
    properties = [dict(getattr(report, "user_properties", ())) for report in reports]
    if compared := {name for found in properties for name in found.get("lowered", ())}:
        from braze.torch._lowering import LOWERINGS

        if missing := sorted(LOWERINGS.keys() - compared):
            reporter.write_line(f"\nNo sample reached these lowerings: {', '.join(missing)}")
            session.exitstatus = 1
