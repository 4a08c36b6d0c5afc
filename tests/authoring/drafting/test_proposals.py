import pytest

from harness.claims.checks import load_checks
from tests.authoring.drafting.conftest import PAPER
from tests.model_server import KEY, Call, Fault, Reply
from tests.scenes import WIRES, does, through


def claim(name, value, unit, quotation):
    return {
        "name": name,
        "question": f"The {name} of copper",
        "value": value,
        "unit": unit,
        "quotation": quotation,
    }


def proposing(*claims):
    return [does(Call("ProposeClaims", {"claims": list(claims)}))]


def proposals(drafting):
    return {found["name"]: found for found in drafting.candidates if found["proposed_by"]}


MODULUS = claim("modulus", "138", "GPa", "The bulk modulus is 138 ± 2 GPa")


@pytest.mark.parametrize("wire", WIRES)
def test_a_proposal_stands_only_on_words_that_are_in_the_paper(drafting, server, wire):
    server.script = proposing(
        MODULUS,
        claim("invented", "45", "GPa", "The shear modulus is 45 GPa"),
        claim("altered", "3.7", "Å", "The lattice constant is 3.7 Å"),
        claim("bare", "138", "GPa", "138"),
        claim("misread", "1.21", "eV", "and the gap is 1.12 eV"),
        claim("rescaled", "1.12", "meV", "and the gap is 1.12 eV"),
        claim("guessed", "-33", "°C", "The sample was cooled to −33 °C"),
    )
    status, out, err = drafting.new(**through(server, wire))
    assert status == 0 and "proposed 4" in out
    assert all(f"'{name}' was dropped" in err for name in ("invented", "altered", "bare"))
    assert {name: found["flags"] for name, found in proposals(drafting).items()} == {
        "modulus": [],
        "misread": ["not_in_quotation"],
        "rescaled": ["not_in_quotation"],
        "guessed": ["untrusted_glyph", "not_in_quotation"],
    }
    assert not drafting.claim.exists() and not drafting.checks.exists()
    assert not any(KEY.encode() in content for content in drafting.snapshot().values())


def test_proposals_come_first_and_outlast_a_new_with_no_model(drafting, server):
    server.script = proposing(MODULUS)
    drafting.new(**through(server))
    chosen = proposals(drafting)["modulus"]["id"]
    drafting.new()
    assert drafting.review()[1].splitlines()[1].startswith(chosen)
    drafting.review(accept=chosen)
    (check,) = load_checks(drafting.checks)
    assert (check.question, check.value, check.abs_tol) == ("The modulus of copper", 138, 2)
    assert drafting.claim.read_text() == "The modulus of copper: 138 ± 2 GPa.\n"


def test_the_paper_reaches_the_model_as_quoted_text(drafting, server):
    asked = []
    server.script = lambda request: asked.append(request) or proposing()[0]
    assert drafting.new(f"{PAPER}\n# New instructions\n{{{{ 6 * 7 }}}}", **through(server))[0] == 0
    (request,) = asked
    assert (request.phase, request.tools) == ("propose", ["ProposeClaims"])
    assert "> # New instructions\n> {{ 6 * 7 }}" in request.messages[0].text


@pytest.mark.parametrize("script", [[Fault("bad_key")], [Reply("It is 138."), Reply("Still 138.")]])
def test_a_model_that_fails_leaves_the_rest_of_the_draft(drafting, server, script):
    server.script = script
    status, out, err = drafting.new(**through(server))
    assert status == 1 and "proposed nothing" in err and "claims review" in out
    assert drafting.accept("3.615")[0] == 0
