"""Work that grows with its input, kept from holding up other clients."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio.to_thread

# Up to this many items, a thread would cost more time than it frees.
_FEW = 20

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


async def aside(work: Callable[[*_Arguments], _Result], *arguments: *_Arguments, size: int) -> _Result:
    return await anyio.to_thread.run_sync(work, *arguments) if size > _FEW else work(*arguments)
