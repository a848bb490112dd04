"""Users and groups."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from labproof_network.graphs import loops
from labproof_network.inventory import Element, Group, Inventory, User

from ..findings import Problem, rule
from .grouping import clashes
from .wording import chain, names, unresolved


def _memberships(inventory: Inventory) -> Iterator[tuple[Group, int, Element | None]]:
    for group in inventory.groups:
        for index, name in enumerate(group.spec.members):
            yield group, index, inventory.resolve(name, group.namespace)


def _on_member(group: Group, index: int, message: str, others: Sequence[Element]) -> Problem:
    return Problem(group, ("spec", "members", index), message, group.spec.members[index], others)


@rule("E043", "NV-S010", title="unknown group member")
def unknown_member(inventory: Inventory) -> Iterator[Problem]:
    """A group lists a member that cannot be found.

    Somebody lacks the access that the list seems to give.
    """
    for group, index, member in _memberships(inventory):
        name = group.spec.members[index]
        if member is None and (why := unresolved(inventory, name, group.namespace)):
            rivals = inventory.names.candidates(name)
            yield _on_member(group, index, f"{group} lists '{name}', but {why}", rivals)


@rule("E044", "NV-S011", title="group member is not an identity")
def member_not_identity(inventory: Inventory) -> Iterator[Problem]:
    """A group lists something that is neither a user nor a group.

    Usually a nearer element has the same name. Write the member with its folder.
    """
    for group, index, member in _memberships(inventory):
        if member and not isinstance(member, User | Group):
            message = f"{group} lists {member}, but holds only users and groups"
            yield _on_member(group, index, message, [member])


@rule("E045", "NV-S012", title="groups nested in a loop")
def membership_loop(inventory: Inventory) -> Iterator[Problem]:
    """A group contains itself by way of other groups.

    Nobody can say who is in it.
    """
    nested = defaultdict(list)
    for group, _, member in _memberships(inventory):
        if isinstance(member, Group):
            nested[group].append(member)
    for first, *others in loops(nested):
        message = f"groups contain each other: {chain(group.name for group in (first, *others))}"
        yield Problem(first, ("spec", "members"), message, others=others)


@rule("E046", "NV-S013", title="duplicate account")
def duplicate_account(inventory: Inventory) -> Iterator[Problem]:
    """Two users have the same login or uid, or two groups the same gid.

    To the system they are one account, whatever their folders. A login defaults to the name.
    """
    claims: list[tuple[str, object, Element]] = [
        *(("login", user.spec.login or user.metadata.name, user) for user in inventory.users),
        *(("uid", user.spec.uid, user) for user in inventory.users),
        *(("gid", group.spec.gid, group) for group in inventory.groups),
    ]
    for (key, value), same in clashes(claims, lambda claim: claim[:2]):
        if value is not None:
            first, *others = holders = [element for _, _, element in same]
            message = f"{names(holders)} share the {key} {value}, and so are one account"
            yield Problem(first, ("spec", key), message, f"{key} {value}", others)


@rule("W139", "NV-S014", title="empty group")
def empty_group(inventory: Inventory) -> Iterator[Problem]:
    """A group has no members.

    Access that is granted to it reaches nobody.
    """
    for group in inventory.groups:
        if not group.spec.members:
            yield Problem(group, ("spec", "members"), f"{group} has no members")


@rule("W140", "NV-S015", title="departed person in a group")
def departed_member(inventory: Inventory) -> Iterator[Problem]:
    """A group lists a person whose `status` is `departed`.

    That is access still to be revoked.
    """
    for group, index, user in _memberships(inventory):
        if isinstance(user, User) and (user.spec.type, user.spec.status) == ("person", "departed"):
            message = f"{group} still lists {user}, who has left; revoke the access"
            yield _on_member(group, index, message, [user])


@rule("I004", "NV-S016", title="person in no group", echo="when-named")
def person_in_no_group(inventory: Inventory) -> Iterator[Problem]:
    """An active person is in no group.

    Their access is granted directly, or a membership is missing.
    """
    members = {member for _, _, member in _memberships(inventory)}
    for user in inventory.users:
        if (user.spec.type, user.spec.status) == ("person", "active") and user not in members:
            yield Problem(user, ("metadata", "name"), f"{user} is in no group")
