import typer


def command() -> None:
    """Download the small tokenizers that the lessons compare."""
    from contextlab.errors import Unavailable
    from contextlab.tokens import hub

    for name, repository in hub.COURSE_TOKENIZERS.items():
        try:
            hub.download(repository)
        except Unavailable:
            # The next one would only wait for the same network.
            typer.echo(
                f"Could not download the {name} tokenizer. The lessons run without it and say what "
                "they leave out; `contextlab setup` tries again."
            )
            raise typer.Exit(1) from None
    typer.echo(f"Tokenizers ready: {', '.join(hub.COURSE_TOKENIZERS)}.")
