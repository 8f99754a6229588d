"""When the checkers of one project run: once edits pause or somebody waits, and one at a time."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence

import anyio

from pull2push.core.findings import Finding
from pull2push.core.ledger import Ledger
from pull2push.core.order import tick
from pull2push.core.pace import Pace
from pull2push.disk.baseline import Baseline
from pull2push.disk.changes import Changes
from pull2push.disk.disk import Disk
from pull2push.disk.ignore import installed
from pull2push.disk.journal import Journal
from pull2push.home import UserError, log_file
from pull2push.impact.account import Account
from pull2push.impact.checker import Run
from pull2push.impact.judgement import Judgement
from pull2push.impact.parts import Part
from pull2push.impact.past import Past
from pull2push.transport.log import log
from pull2push.transport.signal import Signal


class Verdicts:
    def __init__(self, disk: Disk, journal: Journal, ledger: Ledger, start: Callable[..., None]) -> None:
        self._disk, self._journal, self._ledger, self._start = disk, journal, ledger, start
        # Set once agents follow the project. Until then no verdict enters the ledger.
        self.baseline: Baseline | None = None
        self.accounts: dict[Part, Account] = {}
        self.runs = 0
        self.working = False
        # Called with the new findings that only a verdict had.
        self.on_missed: Callable[[Sequence[Finding]], None] = lambda _: None
        # Those that are asked for, each with the environment of who asked, the most pressing first.
        self._wanted: dict[Account, Mapping[str, str]] = {}
        self._retired: list[Account] = []
        self._waiters = 0
        self._pace = Pace()
        # The judgement whose checker runs, since when, and what stops it.
        self._running: tuple[Judgement, int, anyio.CancelScope] | None = None
        self._changed = Signal()

    def of(self, parts: Iterable[Part], *, trusted: bool) -> list[Account]:
        """For those of the parts that have a checker."""
        parts, root = list(parts), self._disk.root
        for part in parts:
            if part.checker and part not in self.accounts:
                template = Run(root, root, os.devnull, {}, trusted, self._files, self._disk.tree.spelled)
                judgement = Judgement(part, part.checker, template, self._journal)
                if account := next((each for each in self._retired if each.passes_to(judgement)), None):
                    self._retired.remove(account)
                    account.judgement, judgement.required = judgement, tick()
                self.accounts[part] = account or Account(judgement, self._ledger, self._journal)
        accounts = [self.accounts[part] for part in parts if part.checker]
        for account in accounts:
            account.judgement.trust(trusted)
        return accounts

    def _files(self) -> list[str]:
        return list(self._disk.tree.files(bool))

    def keep_only(self, parts: Iterable[Part]) -> None:
        """Retire the others. Their findings stay until those that replace them have spoken."""
        for part in self.accounts.keys() - set(parts):
            self._retired.append(self.accounts.pop(part))
            self._wanted.pop(self._retired[-1], None)

    def note(self, changes: Changes) -> None:
        moment, folders = tick(), {part.folder for part in self.accounts}
        for account in self.accounts.values():
            for path, change in changes.items():
                account.judgement.note(path, change, moment, folders)
            if account.judgement.changed == moment:
                self._pace.changed(anyio.current_time())
        self._stop_overtaken()

    def pending(self, account: Account) -> bool:
        return account.judgement.stale or (account.behind and self.baseline is not None)

    def want(self, accounts: Iterable[Account], env: Mapping[str, str]) -> None:
        """Have these brought up to date once edits pause, in this order."""
        wanted = {account: env for account in accounts if self.pending(account)}
        self._wanted = wanted | self._wanted | wanted
        if self._wanted and not self.working:
            self.working = True
            self._start(self._work)
        while self._retired and not self._wanted:
            self._retired.pop().close()

    def hurry(self) -> None:
        """Start those that are wanted now, as somebody is about to wait for them."""
        self._pace.hurry()
        self._changed.fire()

    async def wait(
        self, accounts: Sequence[Account], env: Mapping[str, str], *, entered: bool = True
    ) -> None:
        """The same at once. Without `entered`, it does not wait to learn which findings are old."""

        def left() -> list[Account]:
            current = (each for each in accounts if self.accounts.get(each.judgement.part) is each)
            return [each for each in current if (self.pending(each) if entered else each.judgement.stale)]

        self._waiters += 1
        try:
            while pending := left():
                self.want(pending, env)
                self._stop_overtaken()
                self._changed.fire()
                await self._changed.until(lambda: not any(each in self._wanted for each in left()))
        finally:
            self._waiters -= 1

    def _stop_overtaken(self) -> None:
        if self._running:
            judgement, began, scope = self._running
            # A first run fills the checker's cache, which makes every later one short.
            if judgement.changed > began and (judgement.judged or self._waiters):
                scope.cancel()

    async def _work(self) -> None:
        try:
            async with contextlib.AsyncExitStack() as copies:
                past = Past(copies, (account.judgement for account in self.accounts.values()))
                while self._wanted:
                    await self._serve(*next(iter(self._wanted.items())), past)
                    self._changed.fire()
        finally:
            self.working = False
        self.want([], {})  # some may have been asked for while the copy of the past was removed

    async def _serve(self, account: Account, env: Mapping[str, str], past: Past) -> None:
        judgement, began = account.judgement, tick()
        try:
            if not judgement.stale and self.pending(account):
                await self._enter(account, env, past)
            elif not judgement.stale:
                del self._wanted[account]
            elif self._waiters or anyio.current_time() >= self._pace.due:
                await self._renew(judgement, env)
            else:
                with anyio.CancelScope(deadline=self._pace.due):
                    await self._changed.wait()
        except UserError as error:
            judgement.fail(str(error), began)
        except Exception as error:
            log.error("internal error", cause=repr(error), exc_info=True)
            judgement.fail(f"internal error {error!r}; see {log_file()}", max(began, judgement.changed))

    async def _renew(self, judgement: Judgement, env: Mapping[str, str]) -> None:
        began = anyio.current_time()
        self._pace.begin()
        try:
            with anyio.CancelScope() as scope:
                self._running = judgement, tick(), scope
                if await judgement.renew(env, self._running[1], self._disk.catch_up):
                    self.runs += 1
                    log.debug("verdict", checker=judgement.checker.name, seconds=round(judgement.seconds, 3))
        finally:
            self._running = None
            if not self._waiters:
                self._pace.worked(began, anyio.current_time())

    async def _enter(self, account: Account, env: Mapping[str, str], past: Past) -> None:
        judgement, journal = account.judgement, self._journal
        assert judgement.judged and self.baseline
        if not account.needs_past(now := judgement.judged):
            return self.on_missed(account.enter(now))
        judgements = [each.judgement for each in self.accounts.values()]
        ignored = [p for p in journal.ignored if not installed(p) and any(j.bears_on(p) for j in judgements)]
        # Twice, as a file that changes while the copy is made may be in it as it is now.
        for _ in range(2):
            await past.rebuild(judgement.template, self.baseline, [*journal.own], {*journal.created}, ignored)
            await self._disk.catch_up()
        return await account.take_past(now, await past.judged(judgement, env), past, self._disk.catch_up)
