from labproof.events.origin import Origin
from labproof.events.review import LIST_REVIEWS, ListReviews
from labproof_reviewer import review_index
from labproof_reviewer.network_service import REVIEWS, parts
from tests.gateway.running import open_gateway
from tests.network.review.office import git, write
from tests.network.review.stored import ask, store_as_the_release_did
from tests.support.cli import labproof_async
from tests.support.waiting import eventually


async def titles(backend, **question):
    page = await LIST_REVIEWS(backend.bus, ListReviews(**question))
    return [stored.review.title for stored in page.reviews], page.next


async def test_reviews_are_found_by_parts_of_names(embedded, base, head):
    await embedded.mount("reviewer", parts)
    head.remove("db-link")
    origin = Origin(repository="acme/network", pull_request="#7", branch="unplug", commit="ab" * 20)
    await ask(embedded, base, head, origin, title="first")
    for title in ("second", "third"):
        await ask(embedded, base, base, title=title)
    for search in ("NETWORK#7", "plug", "abab", "or/db", "irs edge"):
        assert await titles(embedded, search=search) == (["first"], None), search
    assert await titles(embedded, search="db", verdict="passed") == ([], None)

    found, after = await titles(embedded, verdict="passed", limit=1)
    assert found == ["third"]
    assert await titles(embedded, verdict="passed", limit=1, after=after) == (["second"], None)


async def test_a_search_sees_what_was_added_and_forgotten_since(embedded, base, monkeypatch):
    monkeypatch.setattr(review_index, "_NEWEST", 1)
    await embedded.mount("reviewer", parts)
    oldest = await ask(embedded, base, base, title="pr 1")
    assert await titles(embedded, search="pr") == (["pr 1"], None)
    for title in ("pr 2", "pr 3"):
        await ask(embedded, base, base, title=title)
    assert await titles(embedded, search="pr") == (["pr 3", "pr 2", "pr 1"], None)
    await embedded.store.commit(
        *(t.delete(oldest.review_id) for t in (REVIEWS, review_index.INDEX))
    )
    assert await titles(embedded, search="pr", limit=2) == (["pr 3", "pr 2"], None)


async def test_what_the_release_stored_is_indexed_and_until_then_counted(embedded, base, head):
    await embedded.mount("reviewer", parts)
    head.remove("db-link")
    await store_as_the_release_did(embedded.store, await ask(embedded, base, head))
    page = await LIST_REVIEWS(embedded.bus, ListReviews(search="db"))
    assert (page.reviews, page.unsearched) == ((), 1)
    await embedded.mount("reviewer", parts)

    async def is_found():
        page = await LIST_REVIEWS(embedded.bus, ListReviews(search="db"))
        return (len(page.reviews), page.unsearched) == (1, 0)

    await eventually(is_found)


async def test_a_remote_review_says_its_origin_and_links_to_its_page(servers, base, head, here):
    await servers.mount("reviewer", parts)
    write(base, here / "net")
    git(here, "init", "-b", "mtu")
    git(here, "remote", "add", "origin", "https://example.org/acme/network.git")
    git(here, "add", ".")
    git(here, "commit", "-m", "Start")
    async with open_gateway(servers) as gateway:
        command = "-i", "net", "review", "--from", "HEAD", "--remote"
        done = await labproof_async(*command, env=gateway.env())
    [stored] = (await LIST_REVIEWS(servers.bus, ListReviews(search="acme mtu"))).reviews
    assert stored.origin.commit == git(here, "rev-parse", "HEAD")
    url = f"{gateway.url}/#/reviews/{stored.review.review_id}"
    assert f"]({url})" in done.stdout and url in done.stderr
