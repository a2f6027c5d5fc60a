"""On a real S3 server with versioning on, what is forgotten or withdrawn leaves no old version."""

import botocore.session
import pytest
from support.machines import Machines
from support.seaweed import BUCKET, NO_WEED, WEED, Link, Seaweed

from recalld.archive.removals import Removal
from recalld.errors import StoreError
from recalld.sync.settings import parse_target

pytestmark = pytest.mark.skipif(not WEED, reason=NO_WEED)
SHOP = "/work/shop"


@pytest.fixture(scope="module")
def seaweed():
    with Seaweed() as seaweed:
        seaweed.client = botocore.session.get_session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://127.0.0.1:{seaweed.port}",
            aws_access_key_id=seaweed.key_id,
            aws_secret_access_key=seaweed.secret,
        )
        versioning = {"Status": "Enabled"}
        seaweed.client.put_bucket_versioning(Bucket=BUCKET, VersioningConfiguration=versioning)
        yield seaweed
        seaweed.client.close()


@pytest.fixture
def laptop(home, seaweed):
    def pieces():
        """Return the name of every version of a piece, deleted or not."""
        listed = seaweed.client.list_object_versions(Bucket=BUCKET, Prefix=f"{home.name}/")
        keys = [version["Key"] for version in listed.get("Versions", [])]
        return sorted(key for key in keys if key.rpartition("/")[2].startswith("0000"))

    with Machines(home) as machines, Link(seaweed.port) as link:
        laptop = machines("laptop", init=False)
        laptop.link, laptop.pieces = link, pieces
        url, variables = f"s3://{BUCKET}/{home.name}", seaweed.variables(link.port)
        laptop.target = parse_target(url, variables, laptop.home.data)
        yield laptop


@pytest.mark.parametrize("is_refused_at_first", [False, True])
def test_forgetting_everywhere_takes_the_versions_of_that_session_alone(
    home, seaweed, laptop, is_refused_at_first
):
    laptop.personal.init(laptop.target, str(home / "key"), every=0)
    laptop.claude.session().turn("This one stays")
    laptop.sync()
    [kept] = laptop.pieces()
    seaweed.client.delete_object(Bucket=BUCKET, Key=kept)  # by accident; it is sent again
    (session := laptop.claude.session()).turn("The codename is quetzal")
    laptop.sync()
    laptop.local.erase([laptop.archive.find(session.id)], [session.id], everywhere=True)
    laptop.sync()
    assert len(laptop.pieces()) == 3

    laptop.days_later = 8
    if is_refused_at_first:
        laptop.link.refused = "versionId="
        for _ in range(2):
            [problem] = laptop.sync_in_background().problems
            assert "s3:DeleteObjectVersion" in problem and len(laptop.pieces()) == 3
        laptop.link.refused = None
    assert laptop.sync_in_background().ok
    assert laptop.pieces() == [kept, kept]


@pytest.mark.parametrize("how", ["withdraw", "leave"])
def test_what_is_taken_back_from_a_team_leaves_no_version(home, laptop, how):
    team = laptop.team
    team.join(laptop.target, str(home / "key"), "dev1", every=0)
    laptop.claude.session(SHOP).turn("The codename is quetzal")
    laptop.settle()
    team.share(SHOP, confirm=True)
    assert team.run().ok and laptop.pieces()

    laptop.link.refused = "versionId="
    with pytest.raises(StoreError, match="s3:DeleteObjectVersion"):
        team.withdraw(SHOP) if how == "withdraw" else team.leave(force=False)
    assert laptop.pieces()
    laptop.link.refused = None
    assert team.run().ok if how == "withdraw" else team.leave(force=False)
    assert laptop.pieces() == []


def test_a_removed_secret_leaves_no_version(home, laptop):
    laptop.personal.init(laptop.target, str(home / "key"), every=0)
    laptop.claude.session().turn("The password is quetzal-4711")
    laptop.sync()
    [before] = laptop.pieces()
    laptop.local.remove_secret(Removal.of("quetzal-4711"))
    laptop.sync()
    [after] = laptop.pieces()
    assert after != before
