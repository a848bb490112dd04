"""A containerlab topology, with the configurations that it names. Nothing in it is run."""

from labproof.errors import SourceError

from ..configs.assumptions import list_assumptions
from ..drafts import Imported, cable
from ..trees import ReadFile
from .kinds import port_name
from .links import read_links
from .nodes import read_node
from .topology import Topology


def read_file(name: str, read: ReadFile) -> Imported:
    imported = Imported()
    try:
        topology = Topology(name, read)
        nodes = topology.nodes()
        links = read_links(topology, nodes)
    except SourceError as error:
        return Imported(problems=[error])
    for node in nodes.values():
        ends = [end for link in links for end in link if end.node is node]
        try:
            imported.drafts.append(read_node(topology, node, ends))
        except SourceError as error:
            imported.problems.append(error)
    read_whole = {draft.name for draft in imported.drafts}
    for link in links:
        if len(link) == 2 and all(end.node.name in read_whole for end in link):
            a, b = (f"{end.node.name}:{port_name(end.node.kind, end.interface)}" for end in link)
            imported.drafts.append(cable(name, int(link[0].line), a, b))
    list_assumptions(imported)
    for written, node in nodes.items():
        if written != node.name:
            imported.notes.append(f"the node {written} is called {node.name}")
    return imported
