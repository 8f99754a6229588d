"""Whether a path is the project's own, by git's rules, and which links are entered."""

import os
from collections.abc import Mapping

from pull2push.config.roots import is_shared, is_submodule, upward
from pull2push.disk.ignore import PACKAGE_FOLDERS, Repository, Rules, installed
from pull2push.disk.listing import Area, Listing
from pull2push.wire.uris import inside


class Areas:
    def __init__(self, root: str, env: Mapping[str, str]) -> None:
        self._root, self._env = root, env
        self._descends = not is_shared(root)  # what lies below a home folder is not one project
        # The root and its submodules.
        self.repositories: dict[str, Repository] = {}
        # False on the event loop, where a new checkout is left unread for a thread to find.
        self.may_ask_git = True

    def of(self, folder: str, parent: Listing | None, *, linked: bool) -> tuple[Area, Rules]:
        if folder == self._root:
            return Area.OWN, self._checkout(folder)
        if parent is None or parent.area is Area.FOREIGN or not self._descends:
            return Area.FOREIGN, Rules(folder)
        if not (linked or installed(folder)) and os.path.lexists(os.path.join(folder, ".git")):
            own = parent.area is Area.OWN and is_submodule(folder)
            return (Area.OWN, self._checkout(folder)) if own else (Area.FOREIGN, Rules(folder))
        name, rules = os.path.basename(folder), parent.rules
        if parent.area is Area.IGNORED or name in parent.excluded or name in PACKAGE_FOLDERS:
            return Area.IGNORED, rules
        area = Area.LINKED if linked else parent.area
        if not rules.match(folder, folder=True):
            return area, rules.entering(folder)
        # An own folder that matches a rule holds something tracked.
        return (area, Rules(rules.checkout, everything=True)) if area is Area.OWN else (Area.IGNORED, rules)

    def classify(self, listing: Listing, folder: str, name: str, is_folder: bool) -> bool:
        """Note whether git ignores a name in an own folder. Returns whether that is different now."""
        repository = self.repositories.get(listing.rules.checkout)
        tracked = repository is not None and name in repository.tracked.get(folder, ())
        ignored = name in PACKAGE_FOLDERS or (
            not tracked and listing.rules.match(os.path.join(folder, name), folder=is_folder)
        )
        differs = ignored != (name in listing.excluded)
        (listing.excluded.add if ignored else listing.excluded.discard)(name)
        return differs

    def enters(self, listing: Listing, folder: str, name: str, *, linked: bool) -> bool:
        """A link is entered only among the sources, and not if it leads back to a folder on the way to it."""
        if not (self._descends and linked):
            return self._descends
        if name in listing.excluded or listing.area not in (Area.OWN, Area.LINKED):
            return False
        target = os.path.realpath(os.path.join(folder, name))
        way = (os.path.realpath(step) for step in upward(folder) if inside(self._root, step))
        return not (is_shared(target) or any(inside(target, step) for step in way))

    def _checkout(self, top: str) -> Rules:
        if top not in self.repositories:
            self.repositories[top] = Repository.read(top, self._env) if self.may_ask_git else Repository()
        return Rules(top).adding(top, self.repositories[top].excludes).entering(top)
