from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.options import Device, Jobs, Modality, Seed, Set
from bench.cli.source_options import DataOption, with_source_options
from bench.core.text import counted


@with_source_options
def command(
    model: Annotated[str, typer.Option(metavar="M", help="Any one model that `bench run` takes.")],
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The ZIP to write.")],
    data: DataOption = "simulated",
    settings: Set = None,
    holdout: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID,...",
            help="Keep these out of training: subjects, each SUBJECT/SESSION, or the only person's sessions.",
        ),
    ] = None,
    modality: Modality = None,
    seed: Seed = 0,
    device: Device = "cpu",
    jobs: Jobs = None,
    *,
    options: dict[str, Any],
) -> None:
    """Train a decoder and write it as a ZIP, for `bench predict` or a competition."""
    from bench.api.package import package
    from bench.report.render.terminal import print_line

    held = ",".join(holdout or ())
    made = package(
        model,
        data,
        out=out,
        set=settings,
        holdout=held,
        modality=modality,
        seed=seed,
        device=device,
        jobs=jobs,
        **options,
    )
    manifest = made.manifest
    subjects = counted(
        len(manifest.training_subjects), "simulated subject" if manifest.simulated else "subject"
    )
    held_out = f", without {', '.join(manifest.holdout_subjects)}" if manifest.holdout_subjects else ""
    print_line(f"Trained {manifest.model} on {subjects}{held_out}.")
    for note in made.notes:
        print_line(note)
    print_line(f"SHA-256 {made.sha256}")
    print_line(f"Written to {made.path}")
