"""Reading hook events and patches."""

import json
import os

from hypothesis import given
from hypothesis import strategies as st

from pull2push import clients
from pull2push.agent import events
from pull2push.home import UserError

CWD = os.path.abspath("/project")


def parse(tool, **given):
    event = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": given}
    return clients.receive(json.dumps(event).encode(), {}, None).event(CWD)


def paths(*names):
    return [os.path.normpath(os.path.join(CWD, name)) for name in names]


def test_a_patch_names_what_it_adds_moves_and_deletes():
    lines = [
        "Begin Patch",
        "Add File: my é.ts",
        "Update File: a.ts ",
        "Move to: ../b.ts",
        "Delete File: c.ts",
    ]
    patch = "".join(f"*** {line}\r\n+*** Add File: content.ts\r\n" for line in lines)
    assert list(parse("apply_patch", command=patch).edited) == paths("my é.ts", "a.ts", "../b.ts", "c.ts")


def test_a_command_names_files_after_its_cd():
    event = parse("Bash", command="cat 'my a.ts' && cd ../other; echo>my\\ b.ts")
    assert event.named == paths("my a.ts", "../other", "../other/my b.ts")
    assert event.may_write
    assert not parse("Read", file_path="a.ts").may_write


def test_an_edit_is_undone_only_beyond_doubt():
    assert events.undone("a c", [("b", "x"), ("c", "b")]) == "a x"
    assert events.undone("c c", [("c", "b")]) is None


VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.text(max_size=9)
    | st.sampled_from(["Edit", "*** Begin Patch\n*** Move to: \0"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                ["tool_name", "tool_input", "tool_calls", "file_path", "command", "cwd", "workdir"]
            ),
            inner,
        )
    ),
    max_leaves=10,
)


@given(st.dictionaries(st.sampled_from(["tool_name", "tool_input", "tool_calls", "cwd"]), VALUES))
def test_any_event_gives_usable_paths_or_a_clear_error(fields):
    try:
        data = json.dumps({"hook_event_name": "PostToolBatch"} | fields).encode()
        event = clients.receive(data, {}, None).event(CWD)
    except UserError as error:
        assert "not a hook event" in str(error)
    else:
        assert all(
            os.path.isabs(path) and "\0" not in path for path in (event.cwd, *event.edited, *event.named)
        )


def test_output_that_was_cut_inside_an_emoji_is_understood():
    assert parse("Bash", command="cat a.ts \ud83d").named == paths("a.ts")
