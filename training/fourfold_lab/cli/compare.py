"""`fourfold compare`."""

from typing import Annotated

import typer

from fourfold_lab.cli import declared, shared


def command(
    context: typer.Context,
    groups: Annotated[
        list[str], typer.Argument(metavar="GROUP...", help='Runs that differ in their seed, as in "runs/a-*" or a,b,c.')
    ],
    game: shared.GameFlag = None,
    against: Annotated[str | None, typer.Option(metavar="AGENT", help="The opponent. Default: careful.")] = None,
    games: Annotated[int, typer.Option(help="Games for each run, rounded up to whole deals.")] = 2000,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
    positions: shared.Positions = None,
    column: shared.Column = None,
    report: shared.Report = None,
    sample: shared.Sample = False,
    trust_code: shared.TrustCode = False,
    vecnormalize: shared.VecNormalize = None,
    device: shared.Device = "cpu",
    workers: shared.WorkerCount = 1,
    ray: shared.Ray = None,
) -> None:
    """Tell whether one group of runs is really better than another, allowing for the luck of seeds and games."""
    from fourfold_lab.cli.delivery import deliver
    from fourfold_lab.evaluation.comparison_views import comparison_sections
    from fourfold_lab.evaluation.comparisons import Comparison, compare, named_groups

    def work(progress: shared.ShowProgress) -> Comparison:
        return compare(
            groups,
            game,
            against,
            games,
            seed,
            positions=positions,
            column=column,
            sample=sample,
            trust_code=trust_code,
            vecnormalize=vecnormalize,
            device=device,
            workers=workers,
            ray=ray,
            progress=progress,
            **declared.given(context),
        )

    inputs = [*(run for runs in named_groups(groups).values() for run in runs), against, positions, vecnormalize]
    deliver(
        "compare",
        work,
        comparison_sections,
        title="Comparison",
        seed=seed,
        as_json=as_json,
        report=report,
        inputs=inputs,
    )
