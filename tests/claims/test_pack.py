import json

import pytest

from harness.claims.pack import load_pack, view_entries
from harness.errors import InputError
from tests.scenes import CHECKS, write_files


def test_a_claim_alone_is_a_pack_named_by_its_folder(tmp_path):
    pack = load_pack(write_files(tmp_path / "Mon énoncé 1", {"agent_view/claim.txt": "It holds.\n"}))
    assert (pack.claim_id, pack.claim, pack.checks, pack.solution) == ("Mon énoncé 1", "It holds.", (), None)


def test_a_pack_saved_on_windows_reads_like_a_clean_one(tmp_path, pack):
    files = {
        "Agent_View/Claim.TXT": "The squares from 1 to 10 sum to 385.\n",
        "Meta/Provenance.json": '{\n"Claim_ID": "squares"\n}',
        "Reference/Expected/Checks.YML": CHECKS.replace("value", "Value").replace("supported", "Supported"),
    }
    saved = load_pack(
        write_files(tmp_path / "w", {n: "\ufeff" + t.replace("\n", "\r\n") for n, t in files.items()})
    )
    clean = load_pack(pack)
    assert (saved.claim_id, saved.claim, saved.checks) == (clean.claim_id, clean.claim, clean.checks)


@pytest.mark.parametrize(
    "claim_id", ["../up", "/etc", "a/b", "a\\b", "..", "", "-rf", "a\nb", "x" * 200, [], True]
)
def test_a_claim_id_is_a_name_and_never_a_path(pack, claim_id):
    write_files(pack, {"meta/provenance.json": json.dumps({"claim_id": claim_id})})
    with pytest.raises(InputError, match=r"provenance\.json.*is not a name"):
        load_pack(pack)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("agent_view/claim.txt", " \n", "empty"),
        ("agent_view/claim.txt", "claim".encode("utf-16"), "UTF-8"),
        ("agent_view/claim.txt", "Å".encode("cp1252"), "UTF-8"),
        ("agent_view/claim.txt", "x" * 2**21, "limit of 1 MiB"),
        ("agent_view/CLAIM.txt", "another", "Keep one"),
        ("meta/provenance.json", "{'a': 1}", "not JSON"),
        ("meta/provenance.json", "[" * 100_000, "not JSON"),
        ("meta/provenance.json", "[]", "not a JSON object"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_named_with_its_cause(pack, name, content, cause):
    write_files(pack, {name: content})
    with pytest.raises(InputError, match=cause) as raised:
        load_pack(pack)
    assert name.split("/")[1] in str(raised.value)


def test_the_agent_is_told_no_answer_and_nothing_of_the_conclusion(pack):
    assert [question.model_dump(exclude_defaults=True) for question in load_pack(pack).questions] == [
        {"name": "total", "question": "The sum of the squares from 1 to 10", "unit": None}
    ]


def test_links_as_a_download_cache_has_them_are_followed(pack, tmp_path):
    (pack / "agent_view/paper.md").symlink_to(write_files(tmp_path, {"blob": "abc"}) / "blob")
    assert {str(e.relative): e.size for e in view_entries(load_pack(pack))}["paper.md"] == 3


@pytest.mark.parametrize(
    ("target", "cause"), [("../reference", "grader's"), ("nowhere", "nowhere"), (".", "circle")]
)
def test_a_link_that_leaks_or_dangles_is_refused(pack, target, cause):
    (pack / "agent_view/link").symlink_to(target)
    with pytest.raises(InputError, match=cause):
        view_entries(load_pack(pack))
