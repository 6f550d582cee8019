"""The commands that bring a user's own model in, and take a network out."""

from argparse import Namespace
from dataclasses import replace

from hwgen.commands.common import Report, network_of
from hwgen.files import check_writable


def convert(args: Namespace) -> Report:
    from hwgen.conversion.formats import OPTION_NAMES, convert_any
    from hwgen.conversion.summary import summarise

    given = {name: getattr(args, name, None) for name in OPTION_NAMES}
    check_writable(args.output, args.model, args.data)
    network = convert_any(args.model, args.data, args.output.stem, given)
    network = replace(network, name=network.name.removesuffix(f"-{network.coding.name}"))
    network.save(args.output)
    record = network.provenance["conversion"]
    return Report(
        record | {"network": str(args.output)}, f"{summarise(record)}\nwrote {args.output}"
    )


def export(args: Namespace) -> Report:
    from hwgen.nirgraph.export import graph_of, write_graph
    from hwgen.nirgraph.needs import needs_of

    check_writable(args.output, args.net)
    network = network_of(args)
    graph = graph_of(network)
    write_graph(graph, args.output)
    needs = needs_of(network, graph)
    lines = [f"{title:15}{text}" for title, text in needs.items()]
    heading = "NIR has no fields for these, so they are in the metadata. Set them in the simulator:"
    return Report(
        {"graph": str(args.output), "needs": needs},
        "\n".join([heading, *lines, f"wrote {args.output}"]),
    )
