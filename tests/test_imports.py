from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    """Imports inside functions and for type checking count too."""
    graph = grimp.build_graph("ctxtui", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A circle raises CycleError, which lists it.
    assert "ctxtui.formats.parser" in TopologicalSorter(imports).static_order()
