import os
from pathlib import Path
from typing import Annotated

import typer


def command(
    pairs: Annotated[
        Path | None,
        typer.Argument(help="JSON Lines or CSV of texts and counts. Default: the course's corpus."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The .json file to write. For the course's corpus, a folder."),
    ] = None,
    like: Annotated[str, typer.Option(help="Start from this model's estimate.")] = "o200k_base",
    text: Annotated[str, typer.Option(help="The column that holds the text.")] = "text",
    count: Annotated[str, typer.Option(help="The column that holds its tokens.")] = "count",
    force: Annotated[bool, typer.Option("--force", help="Replace what is at --out.")] = False,
) -> None:
    """Fit the estimate to your own texts and counts, or fit the shipped weights again."""
    # The matrices are small, and on a busy machine threads make the fit several times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from contextlab import names
    from contextlab.errors import BadInput
    from contextlab.files import write_atomically
    from contextlab.tokens.estimate import estimator
    from contextlab.tokens.estimate import pairs as reading
    from contextlab.tokens.estimate.accuracy import accuracy
    from contextlab.tokens.estimate.calibrate import calibrate, refit

    def vacant(path: Path) -> Path:
        if pairs and path.resolve() == pairs.resolve():
            raise BadInput(f"{path} holds your pairs. Choose another --out.")
        if path.exists() and not force:
            raise BadInput(f"{path} exists. Choose another --out, or pass --force to replace it.")
        return path

    if pairs is None:
        targets = {name: vacant(out / f"{name}.json") for name in estimator.FITTED if out}
        for name in estimator.FITTED:
            weights, held_out = refit(name)
            same = "the same as" if weights == estimator.shipped(name) else "different from"
            typer.echo(f"{name}: {same} the shipped weights. Held out: {held_out}.")
            if out:
                write_atomically(targets[name], weights.to_json())
        return

    out = vacant(out or Path(f"{pairs.stem}-weights.json"))
    if not estimator.is_weights_file(out.name):
        raise BadInput(f"{out} would be taken for a model's name. End --out with .json.")
    start = names.family(like)
    if start not in estimator.FITTED:
        raise BadInput(
            f"Cannot start from {like}. Give --like one of {', '.join(estimator.FITTED)}."
        )
    known = reading.read(pairs, text, count, start)
    weights, held_out = calibrate(known, estimator.shipped(start))
    write_atomically(out, weights.to_json())
    before = accuracy(known, [estimator.estimate(pair.text, start) for pair in known])
    typer.echo(f"Shipped {start} estimate: {before}.\nYours, on held-out texts: {held_out}.")
    typer.echo(
        "The margin was chosen on those texts. Expect about 1 in "
        f"{min(held_out.texts, 300)} new texts like them to be too low, and more of other kinds."
    )
    typer.echo(f"Use it as cl.estimate(text, model={str(out)!r}).")
