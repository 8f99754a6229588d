"""The description of one language server: a preset, extended by the user's configuration."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Server:
    name: str
    command: tuple[str, ...] = ()
    # Globs for the files that it serves. One without a slash matches a file name in any folder.
    files: tuple[str, ...] = ()
    # Extension, with its dot and in lower case, to LSP language id.
    language_ids: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    # A fixed root, absolute or relative to the project. Without one, `root_markers` decide.
    root: str | None = None
    initialization_options: dict[str, Any] = field(default_factory=dict)
    # Nested by section, as `workspace/configuration` asks for them.
    settings: dict[str, Any] = field(default_factory=dict)
    # Laid over `initialization_options` for a server that agents share.
    agent_options: dict[str, Any] = field(default_factory=dict)
    # The server's own requests and commands that MCP offers as tools, by tool name.
    extensions: dict[str, dict[str, Any]] = field(default_factory=dict)

    # Globs for the file names that mark a root. With none found, the root is the project's.
    root_markers: tuple[str, ...] = ()
    # Globs for other files whose change can alter diagnostics anywhere: manifests and settings.
    project_files: tuple[str, ...] = ()
    # Variables that change what it reports. Clients that differ in one get separate backends.
    environment: tuple[str, ...] = ()
    # Names of the folders that its build tool writes to. A change in them is no edit.
    build_folders: tuple[str, ...] = ()
    install_hint: str = ""
    runs_project_code: bool = False

    # Other names of its executable, and the argument without which that executable is no server.
    aliases: tuple[str, ...] = ()
    server_argument: str = ""
    # It crashes on a file of another language.
    rejects_other_files: bool = False
    # It rejects null for an optional field.
    rejects_nulls: bool = False
    # It answers a pull for a file that is not open.
    pulls_unopened: bool = False
    # Where it offers a workspace pull, the answer covers every file.
    pulls_workspace: bool = True
    # It pushes for every file of the project, open or not.
    pushes_unopened: bool = False
    # What it pushes comes from a build of the disk. A save starts that, and progress reports it.
    checks_on_save: bool = False
    # It takes the files that one file uses from the disk, even when they are open.
    ignores_open_imports: bool = False
    # An edit to one file can change what it reports for another.
    crosses_files: bool = True
    # Globs for the files that others can use.
    importable: tuple[str, ...] = ("*",)
    # The files of a folder use each other without naming each other.
    shares_folder: bool = False
    # Names of the files, less the extension, that are imported by the name of their folder.
    folder_modules: tuple[str, ...] = ("__init__", "index", "mod", "lib")
    # The code that it needs: by its name in the registry of languages.
    dialect: str = ""
    # How long it must be silent, with no work in progress, before a check counts as complete.
    # 0 is for a server whose answer to a pull is always right: its progress is then not waited for.
    settle_seconds: float = 0.25
    # How long it may be silent before it has reported on a file, until the check counts as failed.
    push_seconds: float = 10
