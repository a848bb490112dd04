"""Reviews made by the service, for the tests of what it keeps."""

from labproof.events.review import ReviewCompleted, ReviewOptions, ReviewRequested, StoredReview
from labproof.ids import now_ms
from labproof.trees import Tree
from labproof_reviewer.network_service import REVIEWS
from labproof_reviewer.review_index import INDEX
from tests.network.inventory.builder import access, cable, port
from tests.network.review.office import Office, files_of, host


async def ask(backend, base, head, origin=None, **options):
    client, trees = backend.client, []
    for version in (base, head):
        files = {path: text.encode() for path, text in files_of(version).items()}
        trees.append(await Tree.pack(client.blobs, files))
    options = ReviewOptions(**options)
    request = ReviewRequested(base=trees[0], head=trees[1], options=options, origin=origin)
    return await client.ask(request, ReviewCompleted)


def crowded(count):
    """The office with so many hosts on its edge switch."""
    office, numbers = Office(), range(1, count + 1)
    office.find("edge")["spec"]["interfaces"][1:] = [
        port(f"p{n}", mtu=1500, vlan=access(10)) for n in numbers
    ]
    office["floor/hosts.yaml"] = [host(f"pc-{n}", n + 10) for n in numbers]
    office["floor/cables.yaml"] = [cable(f"edge:p{n}", f"pc-{n}:eth0", f"c{n}") for n in numbers]
    return office


async def store_as_the_release_did(store, review):
    """With no details, and no entry in the index."""
    stored = StoredReview(completed_at=now_ms(), correlation_id=None, review=review)
    await store.commit(REVIEWS.put(review.review_id, stored), INDEX.delete(review.review_id))
