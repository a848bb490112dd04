"""Named cursors. They are in the store, so they outlive the subscriber and the stream."""

from labproof import admin
from labproof.admin import Cursor, CursorName
from labproof.callers import Caller
from labproof.errors import InputError, NotFoundError
from labproof.messages import Nothing
from labproof.ports import WORK_PREFIX, Store
from labproof.runtime.parts import Endpoint, Part
from labproof.tables import Table

CURSORS = Table(f"{WORK_PREFIX}cursors", Cursor)
MAX_CURSORS_OF_A_ROLE = 200


def parts(store: Store) -> list[Part]:
    async def get(question: CursorName, caller: Caller) -> Cursor:
        if cursor := await CURSORS.get(store, f"{caller.role}/{question.cursor_id}"):
            return cursor
        raise NotFoundError(
            f"WB-006 CURSOR_NOT_FOUND: the {caller.role} role has no cursor "
            f"{question.cursor_id!r}; `labproof status` lists them"
        )

    async def save(cursor: Cursor, caller: Caller) -> Nothing:
        key, limit = f"{caller.role}/{cursor.cursor_id}", MAX_CURSORS_OF_A_ROLE
        is_new = await store.get(CURSORS.name, key) is None
        if (
            is_new
            and len(await CURSORS.page(store, prefix=f"{caller.role}/", limit=limit)) == limit
        ):
            raise InputError(
                f"the {caller.role} role has its limit of {limit} cursors; "
                "remove one with `labproof events deregister`"
            )
        await store.commit(CURSORS.put(key, cursor.model_copy(update={"owner": caller.role})))
        return Nothing()

    async def drop(question: CursorName, caller: Caller) -> Nothing:
        await store.commit(CURSORS.delete(f"{caller.role}/{question.cursor_id}"))
        return Nothing()

    return [
        Endpoint(admin.GET_CURSOR, get),
        Endpoint(admin.SAVE_CURSOR, save),
        Endpoint(admin.DROP_CURSOR, drop),
    ]
