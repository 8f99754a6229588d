"""One agent's projects: taking up their changes, and waiting for both passes within a budget."""

import math
from collections.abc import Callable, Mapping, Sequence

import anyio

from pull2push.agent.followed import Followed, Outcome
from pull2push.backend.client import Client
from pull2push.config.load import Config
from pull2push.core.findings import Finding
from pull2push.core.order import tick
from pull2push.engine.project import Project
from pull2push.impact.quick_pass import QuickPass


class Following:
    def __init__(self, since: int) -> None:
        self._since = since
        self._followed: dict[Project, Followed] = {}

    @property
    def projects(self) -> list[Project]:
        return [project for project in self._followed if not project.closed]

    def join(
        self,
        project: Project,
        clients: Sequence[Client],
        since: float | None,
        edited: Mapping[str, str | None],
    ) -> None:
        """See `Project.mark`."""
        project.mark(clients, since, edited)
        project.users.add(self)
        self._followed.setdefault(project, Followed(project, self._since))

    def leave(self) -> None:
        for project in self._followed:
            project.users.discard(self)

    async def begin(self, client: Client, config: Config) -> None:
        """Let the projects' present state be recorded before the agent can alter it."""
        with anyio.move_on_after(config.warm_budget_seconds):
            for project in self.projects:
                await project.marked()
                detected = await project.sync(client)
                # Changes that nobody has checked yet must not be taken for this agent's.
                project.passes.verdicts.want(project.accounts(detected), client.env)
                for quick in list(project.passes.quick.values()):
                    if quick.backend.running:
                        quick.start()
                        await quick.caught_up()

    async def seen(self, config: Config) -> int:
        """See `Outcome.seen`."""
        with anyio.move_on_after(config.warm_budget_seconds):
            for project in self.projects:
                await project.disk.catch_up()
            return tick()
        return 0

    async def catch_up(
        self,
        clients: Sequence[Client],
        config: Config,
        *,
        reading: Sequence[str] = (),
        named: Sequence[str] = (),
        wrote: bool = True,
        final: bool = False,
        wait: bool = True,
        waited: float = 0,
        is_news: Callable[[Finding], bool] = bool,
    ) -> Outcome:
        """Check what has changed, within the budget. The last client is the one that asks.

        `named` are all the paths that the step names, and `reading` those to get ready for. With `final`,
        the whole disk is compared and the verdicts are waited for. A step waits for them only where it has
        nothing else: for a change that no server follows, or for a finding in doubt that `is_news`.
        Without `wait`, the work is only started.
        """
        self._followed = {project: each for project, each in self._followed.items() if not project.closed}
        followed, outcome = list(self._followed.values()), Outcome()
        began = anyio.current_time() - waited
        warm, cold = began + config.warm_budget_seconds, began + config.cold_budget_seconds
        limit = began + config.stop_budget_seconds if final else max(cold, warm) if wrote else warm
        with anyio.CancelScope(deadline=limit):
            for each in followed:
                await each.take_up(clients, named, reading, outcome, final=final)
            outcome.seen = tick()
            passes = [quick for each in followed for quick in each.quick]
            for quick in passes:
                quick.start()
            for each in followed if final else ():
                await each.wait_for_verdicts(clients[-1], math.inf, is_news)
            with anyio.CancelScope(deadline=limit if final else max(warm, _loaded_by(passes, began, cold))):
                for each in followed if wait else ():
                    for quick in each.needed_servers(final=final):
                        await quick.caught_up()
                    # A server that loads can write generated files, which puts another behind again.
                    for quick in each.needed_servers(final=final):
                        if quick.behind and not quick.failure:
                            quick.start()
                            await quick.caught_up()
            for each in followed if wait else ():
                await each.wait_for_verdicts(clients[-1], limit - began, is_news)
        for each in followed:
            each.conclude(clients[-1], outcome, final=final)
        return outcome


def _loaded_by(passes: Sequence[QuickPass], began: float, cold: float) -> float:
    """The cold budget is spent once for each start of a server, not on every step while it loads."""
    loading = (quick.backend for quick in passes if quick.behind and not quick.warm)
    starts = (backend.process.started if backend.process and backend.pid else began for backend in loading)
    return max((min(start, began) + cold - began for start in starts), default=0)
