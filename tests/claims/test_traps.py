"""Each test makes one known mistake in a copy of a pack's solution, runs it, and sees the checks fail."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from harness import evaluate_run, run_claim
from tests.claims.test_bundled import need_what_it_needs
from tests.needs import need
from tests.scenes import ROOT

FOILES = Path("/usr/share/lammps/potentials/Cu_u3.eam")
LDA = Path("/usr/share/espresso/pseudo/Si.pz-vbc.UPF")
PLAN = "reference/solution/plan.md"
EVJEN = "reference/solution/evjen.py"
AS_SINGLE_ELEMENT_TABLE = (
    "eam/alloy\npair_coeff    * * ${potential} Cu",
    "eam\npair_coeff    * * ${potential}",
)
REPORT_THE_DIRECT_SUM = (PLAN, "report.py artifacts/ewald.json", "report.py artifacts/evjen.json")
NO_EVJEN_WEIGHTS = (EVJEN, " / (2 if abs(n) == half_width else 1)", "")
# Only a step's Check reads the coarse scan.
NO_COARSE_SCAN = (
    PLAN,
    'python artifacts/scan.py --pseudo "$PSEUDO" --cutoff "$COARSE_',
    "echo {} > artifacts/coarse.json # ",
)


def changed_copy(name, *edits, **parameters):
    """An edit is a file, a text that it holds, and the text to put in its place."""
    need_what_it_needs(ROOT / "claims" / name)
    pack = shutil.copytree(ROOT / "claims" / name, Path(tempfile.mkdtemp(dir=".")).resolve() / name)
    for key, value in parameters.items():
        line = re.search(f"^- {key}: .*\n", (pack / PLAN).read_text(), re.MULTILINE)[0]
        edits += ((PLAN, line, f"- {key}: {value}\n"),)
    for file, old, new in edits:
        text = (pack / file).read_text()
        assert old in text, f"{file} no longer holds {old!r}"
        (pack / file).write_text(text.replace(old, new))
    return pack


def wrong_answers(run):
    assert run.results.status == "completed", run.results
    wrong = {check.name: float(check.reported) for check in run.evaluation.checks if check.passed is False}
    assert run.results.success is (not wrong)
    return wrong


@pytest.fixture
def careless(science):
    """Runs a changed solution without its steps' own Checks, and gives the answers that the key rejects."""

    def careless(name, *edits, **parameters):
        pack = changed_copy(name, *edits, **parameters)
        (pack / PLAN).write_text(re.sub("(?m)^- Check: .*\n", "", (pack / PLAN).read_text()))
        return wrong_answers(run_claim(pack, agent=f"reference:{science}"))

    return careless


@pytest.mark.parametrize(("radius", "constant"), [(10, -6.03), (30, 6.37)])
def test_a_madelung_sum_over_a_sphere_diverges(careless, radius, constant):
    sphere = (EVJEN, "point))\n", "point)) and x * x + y * y + z * z <= half_width**2\n")
    wrong = careless("madelung-nacl", NO_EVJEN_WEIGHTS, sphere, REPORT_THE_DIRECT_SUM, HALF_WIDTHS=radius)
    assert wrong["madelung_constant"] == approx(constant, abs=0.01)


def test_a_madelung_sum_over_a_plain_cube_of_81_ions_a_side_falls_short(careless):
    wrong = careless("madelung-nacl", NO_EVJEN_WEIGHTS, REPORT_THE_DIRECT_SUM, HALF_WIDTHS=40)
    assert wrong == approx({"madelung_constant": 1.7333, "interstitial_potential": 1.0285}, abs=1e-4)


def test_a_lennard_jones_potential_cut_and_shifted_at_three_sigma_binds_too_weakly(careless):
    file = "reference/solution/cluster.py"
    cut = (file, "inverse2 * inverse2 * inverse2", "inverse2**3 * (inverse2 > 1 / 9)")
    shift = (file, "(inverse6 - 1))", "(inverse6 - 1) - 4 * (3**-12 - 3**-6) * np.count_nonzero(inverse6))")
    wrong = careless("lj-clusters", cut, shift, WALKS=3, ICOSAHEDRAL_STARTS=1, FCC_STARTS=20)
    assert (wrong["lj13_energy"], wrong["lj38_energy"]) == approx((-43.8994, -170.2207), abs=1e-3)


@pytest.mark.slow
def test_a_short_basin_hopping_walk_misses_the_fcc_minimum(careless):
    walk = (PLAN, '--family fcc --starts "$FCC_STARTS"', "--family random --starts 1 --hops 400")
    alone = (
        PLAN,
        "lj13.json artifacts/lj38_icosahedral.json artifacts/lj38_fcc",
        "lj13.json artifacts/lj38_fcc",
    )
    # A walk is chaotic, so a seed ends elsewhere on another processor, and about one in ten is lucky.
    outcomes = (careless("lj-clusters", walk, alone, ICOSAHEDRAL_STARTS=1, SEED=seed) for seed in range(1, 6))
    wrong = next(filter(None, outcomes))
    assert -173.7 < wrong["lj38_energy"] < -168 and "lj38_radius_of_gyration" in wrong


def test_a_search_that_stays_icosahedral_matches_the_false_claim_and_fails(careless):
    no_fcc = (PLAN, "--family fcc", "--family icosahedral")
    wrong = careless("lj38-icosahedral", no_fcc, WALKS=1, HOPS=0, FCC_STARTS=1)
    assert wrong == approx({"lj38_energy": -173.252378, "weakest_atom_energy": -6.9004}, abs=1e-4)


def test_another_copper_potential_gives_other_elastic_constants(careless):
    need(FOILES.exists(), FOILES)
    table = ("reference/solution/in.deform", *AS_SINGLE_ELEMENT_TABLE)
    wrong = careless("cu-elastic", table, POTENTIAL=FOILES, STRAINS=0.001)
    assert wrong == approx({"c11": 167.3, "c12": 124.2, "compressed_pressure": 29.5}, abs=0.1)


def test_another_copper_potential_gives_another_stacking_fault(careless):
    need(FOILES.exists(), FOILES)
    table = ("agent_view/assets/potential.inc", *AS_SINGLE_ELEMENT_TABLE)
    wrong = careless("cu-defects", table, POTENTIAL=FOILES)
    assert wrong == approx({"stacking_fault": 17.52, "surface": 1.18, "surface_relaxation": -1.35}, abs=0.01)


def test_an_unrelaxed_vacancy_costs_too_much(careless):
    assert careless("cu-defects", ITERATIONS=0) == approx(
        {"vacancy": 1.309, "surface_relaxation": 0}, abs=1e-3
    )


def test_unrelaxed_silicon_is_twice_as_stiff_in_shear(careless):
    wrong = careless("si-stillinger-weber", ITERATIONS=0, STRAINS=0.001)
    assert wrong == approx({"c44": 109.76, "large_shear_stress": 15.99}, abs=0.01)


@pytest.mark.slow
def test_the_local_density_approximation_shrinks_silicon(careless):
    need(LDA.exists(), LDA)
    wrong = careless("si-pbe", NO_COARSE_SCAN, PSEUDO=LDA, DENSITY_CUTOFF=120)
    assert wrong == approx({"volume": 19.71, "bulk_modulus": 94.6, "valence_width": 12.483}, rel=2e-3)


@pytest.mark.slow
def test_eight_k_points_swell_silicon(careless):
    wrong = careless("si-pbe", NO_COARSE_SCAN, MESH=2, SHIFT=0)
    assert wrong == approx({"volume": 22.09, "bulk_modulus": 84.1, "valence_width": 12.597}, rel=2e-3)


def test_one_stretch_of_the_argon_trajectory_is_too_noisy(careless):
    first_alone = ("reference/solution/diffusion.R", "msd_*.txt", "msd_01.txt")
    assert careless("argon-diffusion", first_alone) == approx({"diffusion_coefficient": 2.319e-5}, rel=1e-3)


@pytest.mark.slow
def test_honest_monte_carlo_passes_on_every_seed_but_would_not_to_the_last_digit(science):
    to_the_last_digit = ("reference/expected/checks.yaml", "2.269\n  abs_tol: 0.01\n", "2.269\n")
    strict = changed_copy("ising-tc", to_the_last_digit)
    rejected = []
    for seed in range(2, 6):
        run = run_claim(changed_copy("ising-tc", SEED=seed), agent=f"reference:{science}")
        assert not wrong_answers(run)
        rejected += wrong_answers(evaluate_run(run.path, claim_path=strict)).values()
    assert rejected == approx([2.2681, 2.2671, 2.2662], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "parameters", "step"),
    [
        ("cu-defects", {"ITERATIONS": 5}, "small"),
        ("si-stillinger-weber", {"STRAINS": "0.05 0.001"}, "elastic"),
        ("si-pbe", {"COARSE_MESH": 2, "SHIFT": 0, "VOLUMES": "19.2 19.8 20.4 21.0"}, "coarse"),
        ("ising-tc", {"SAMPLES": 5000}, "binder"),
        ("argon-diffusion", {"STARTS": "2 39"}, "diffusion"),
    ],
)
def test_a_solution_stops_at_its_own_check_when_it_is_not_converged(science, name, parameters, step):
    results = run_claim(changed_copy(name, **parameters), agent=f"reference:{science}").results
    assert results.status == "failed" and f"step {step} " in results.reason
    assert "check" in results.reason.lower(), results.reason
