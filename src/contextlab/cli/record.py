from pathlib import Path
from typing import Annotated

import typer


def command(
    lessons: Annotated[list[str] | None, typer.Argument(help="Such as 07. Default: all.")] = None,
    model: Annotated[str, typer.Option(help="Record on this model of your own.")] = "",
    replay: Annotated[bool, typer.Option("--replay", help="Only renew saved outputs.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Make recorded calls again.")] = False,
    also: Annotated[
        Path | None, typer.Option(exists=True, help="An older copy of the lesson, to record too.")
    ] = None,
) -> None:
    """Record the lessons' new calls on a real model, and save their outputs."""
    from contextlib import ExitStack

    from contextlab.authoring.record import record, save_outputs
    from contextlab.cli._progress import progress_bar
    from contextlab.errors import BadInput
    from contextlab.models import connect, reference, settings
    from contextlab.models.client import Client
    from contextlab.syllabus.outlines import lesson_names, outline

    names = [name for name in lesson_names() if name.startswith(tuple(lessons or [""]))]
    if not names:
        raise BadInput(f"No lesson matches. The lessons: {', '.join(lesson_names())}.")
    if also and len(names) > 1:
        raise BadInput("--also takes a copy of one lesson. Name that lesson, such as 08.")
    to_record = {} if replay else {n: on for n in names if (on := outline(n).recorded_on)}
    with ExitStack() as running, progress_bar() as report:
        if to_record and (model or settings.named_host()):
            server = connect.server(start=True)
        elif to_record:
            server = Client(running.enter_context(reference.server()))
        for done, name in enumerate(names):
            if name in to_record:
                used = model or reference.ensure(to_record[name], server, report)
                report(f"recording {name}", done, len(names))
                record(name, server, used, fresh, also)
            report(f"replaying {name}", done, len(names))
            save_outputs(name)
