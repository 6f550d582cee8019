"""The command that writes one HTML page on a design."""

from argparse import Namespace

from hwgen.commands.common import Report, data_of, design_of, folder_of, network_of, noun
from hwgen.files import check_writable, replacing
from hwgen.options import DEFAULT_BOARD
from hwgen.splits import split_for


def report(args: Namespace) -> Report:
    from hwgen.board.catalog import find_board
    from hwgen.design import Design
    from hwgen.planner import NoFit
    from hwgen.report import Tested, render_page

    network, tested = network_of(args), None
    try:
        design, refusal = design_of(args, network), None
    except NoFit as error:
        board = find_board(args.board or DEFAULT_BOARD)
        design, refusal = Design(network, error.smallest.plan, board), str(error)
    path = args.page or folder_of(args, design) / "report.html"
    check_writable(path, args.data, args.net, args.board)
    if args.data or network.dataset or args.limit:
        data = data_of(args, network.dataset)
        split = split_for(network, data, "test", args.limit)
        tested = Tested.run(network, data.resolve().name, split)
    with replacing(path) as draft:
        draft.write_text(render_page(design, tested, refusal), "utf-8", errors="replace")
    accuracy = tested.evaluation.accuracy if tested else None
    lines = [f"wrote {path}"]
    if tested:
        count = f"{tested.evaluation.images:,} test {noun(network)}s"
        lines.append(f"{accuracy:.2f} % of {count} (golden model)")
    return Report(
        {"report": str(path), "accuracy": accuracy, "fits": not refusal},
        "\n".join([*lines, refusal] if refusal else lines),
    )
