def command() -> None:
    """Show the models with their parameters, the protocols, the sources and the checks."""
    import bench
    from bench.report.render.listing import listing_text

    print(listing_text(bench.list()))
