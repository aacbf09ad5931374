import grimp


def test_no_module_imports_a_package_that_imports_it():
    """`lint-imports` finds circles among siblings, but not those through an `__init__.py`."""
    graph = grimp.build_graph("siameseduo", "siameseduo_replay", cache_dir=None)
    circles = [
        (package, *chain)
        for package in filter(graph.find_children, graph.modules)
        for imported in graph.find_modules_directly_imported_by(package)
        if (chain := graph.find_shortest_chain(imported, package))
    ]
    assert circles == []
