"""The dead-letter queue: list it, try a letter again, or drop one."""

from labproof import admin
from labproof.admin import DeadLetter, DeadLetterChoice, DeadLetterQuery, DeadLetters
from labproof.callers import Caller
from labproof.errors import NotFoundError
from labproof.ports import Change, Store
from labproof.runtime.ledger import DEAD_LETTERS, Ledger, dead_letter_key
from labproof.runtime.parts import Endpoint, Part

_PAGE = 200


def parts(store: Store) -> list[Part]:
    async def newest(query: DeadLetterQuery, _caller: Caller) -> DeadLetters:
        found: list[DeadLetter] = []
        after = ""
        while len(found) < query.limit:
            if not (page := await DEAD_LETTERS.page(store, after=after, limit=_PAGE, reverse=True)):
                break
            after = page[-1][0]
            found += (buried.letter for _, buried in page if _is_wanted(buried.letter, query))
        return DeadLetters(dead_letters=found[: query.limit])

    async def remove(choice: DeadLetterChoice, *, revive: bool) -> DeadLetter:
        key = dead_letter_key(choice.dl_id)
        buried, unchanged = await DEAD_LETTERS.watch(store, key)
        if buried is None:
            raise NotFoundError(
                f"there is no dead letter {choice.dl_id}; `labproof events dlq list` shows them"
            )
        changes: list[Change] = [unchanged, DEAD_LETTERS.delete(key)]
        if revive:
            changes += Ledger(buried.letter.cursor_id).revive(buried)
        if not choice.dry_run:
            await store.commit(*changes)
        return buried.letter

    return [
        Endpoint(admin.LIST_DEAD_LETTERS, newest),
        Endpoint(admin.REPLAY_DEAD_LETTER, lambda choice, _: remove(choice, revive=True)),
        Endpoint(admin.DROP_DEAD_LETTER, lambda choice, _: remove(choice, revive=False)),
    ]


def _is_wanted(letter: DeadLetter, query: DeadLetterQuery) -> bool:
    return query.plugin in (None, letter.plugin) and query.cursor_id in (None, letter.cursor_id)
