"""`spanwatch demo`."""

import spanwatch as sw
from spanwatch.cli import terminal
from spanwatch.cli.options import Json, Plot, Report, Seed
from spanwatch.cli.outputs import Outputs
from spanwatch.report.outline import Section

_STORY = (
    "A simulated cable-stayed bridge, with 15 sensors read hourly for 43 weeks. Temperature moves\n"
    "its deck by centimetres. In the damaged copy, stay 78 of 128 loses 1% of its force on\n"
    "1 July 2011, which moves the deck by 0.2 mm. The analysis is told none of this: it has only\n"
    "the readings, and a table of how a loss of 1% in each stay would shift each sensor."
)


def demo(*, json: Json = False, plot: Plot = None, report: Report = None, seed: Seed = 0) -> None:
    """Analyse a simulated bridge, healthy and damaged.

    It needs no file. The picture and the report are of the damaged bridge.

    Examples:
      spanwatch demo
      spanwatch demo --report demo.html
    """
    from spanwatch.report.detection_outline import outline_detection

    outputs = Outputs(json, plot, report)
    outputs.check([])
    if not json:
        terminal.say(_STORY)
    with terminal.progress():
        stays = sw.simulate.bridge_members()
        healthy = sw.detect(sw.simulate.bridge(seed=seed), members=stays, cluster=json)
        record = sw.simulate.bridge(0.01, seed=seed)
        damaged = sw.detect(record, members=stays, cluster=json or outputs.drawn)
        replay = sw.replay(record) if outputs.drawn else None
    outputs.write(damaged, "Simulated bridge, one stay weakened", {"Seed": seed}, replay)
    if json:
        terminal.show_json({"healthy": healthy.to_dict(), "damaged": damaged.to_dict()})
        return
    own = Section("On your own record", command="spanwatch detect FILE --report report.html")
    terminal.say(terminal.sections_text([*outline_detection(damaged).findings, own]))
    for label, result in (("Healthy bridge", healthy), ("Damaged bridge", damaged)):
        terminal.say("\n" + terminal.verdict_text(result.verdict, result.summary, label))
