from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.authoring.drafting.markup import plain_markdown, plain_text
from harness.authoring.drafting.quantities import find_quantities
from harness.claims.numbers import parse_number
from harness.claims.units import convert

# As printed, and as a check might spell it.
UNITS = {
    "eV/atom": "eV",
    "mJ/m^{2}": "mJ/m2",
    "mJ m⁻²": "mJ/m2",
    "Å^{3}": "A3",
    "µm": "um",
    "kJ mol^{-1}": "kJ/mol",
    "Wm^{-1}K^{-1}": "W/m/K",
    "W/(m·K)": "W/m/K",
    "g cm−3": "g/cm3",
    "°C": "°C",
    "μ_{B}": "μB",
    "%": "%",
}


def read(text):
    return [str(quantity.amount) for quantity in find_quantities(plain_markdown(text))]


@settings(max_examples=300)
@given(
    digits=st.from_regex(r"(?:0|[1-9][0-9]{0,4})(?:\.[0-9]{1,5})?", fullmatch=True),
    sign=st.sampled_from(["", "-", "−", "–"]),
    power=st.none() | st.integers(-30, 30),
    notation=st.sampled_from([" × 10^{%d}", "×10^{%d}", "e%d", "E%+03d"]),
    unit=st.sampled_from(sorted(UNITS)),
    before=st.sampled_from(["We find ", "As Fig. 2b of 2019 shows, it is ", "x = ", "(", "In Ref. [3] "]),
    after=st.sampled_from([".", " in all cases", " at best [4].", ", as in Eq. (3)", ") and so on"]),
)
def test_a_printed_quantity_is_read_back_whatever_stands_around_it(
    digits, sign, power, notation, unit, before, after
):
    printed = f"{sign}{digits}{'' if power is None else notation % power} {unit}"
    text = plain_text(before + printed + after)
    (found,) = find_quantities(text)
    expected = Decimal(f"{'-' if sign else ''}{digits}e{power or 0}")
    assert parse_number(found.amount.value).as_tuple() == expected.as_tuple()
    assert convert(Decimal(1), found.amount.unit, UNITS[unit]) == 1
    assert (text[found.start : found.end], found.flags) == (plain_text(printed), ())


@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from(
            [*"0137.,-−–±×()[]{}^_/<e ٣K", "10", "10^{", "[?]", " eV", " to ", " and ", "000", " ± "]
        ),
        max_size=25,
    ).map("".join),
    st.booleans(),
)
def test_any_text_gives_spans_in_order_and_numbers_that_a_check_takes(text, in_cell):
    end = 0
    for found in find_quantities(text, in_cell=in_cell):
        assert end <= found.start < found.end <= len(text)
        end = found.end
        for number in filter(None, (found.amount.value, found.amount.upper, found.amount.uncertainty)):
            assert parse_number(number).is_finite()
        assert "[?]" not in text[found.start : found.end] or "untrusted_glyph" in found.flags


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("are 1.5, 2.5 and 3.5 GPa", ["1.5 GPa", "2.5 GPa", "3.5 GPa"]),
        ("a = 3.21 and c = 5.21 Å; x = 0.5 and T = 300 K", ["3.21 Å", "5.21 Å", "0.5", "300 K"]),
        ("2.1903(12) Å or (2.3 ± 0.1) × 10^{-9} s", ["2.1903 ± 0.0012 Å", "2.3e-9 ± 0.1e-9 s"]),
        ("from 3.2 to 3.5 eV between 300 and 400 K", ["3.2 eV", "3.5 eV", "300 to 400 K"]),
        ("under 1–5 × 10^{-3} Pa, >100 °C, at most 3 nm", ["1e-3 to 5e-3 Pa", ">100 °C", "<3 nm"]),
        ("is 45 GPa^{3} or 3.61 Å^{12}, at 300 K A phase", ["45 GPa", "3.61 Å", "300 K"]),
        ("5 in all, 3 at a time, 2 Pt, 10,000 steps", ["10000 steps"]),
        (r"$3.5 \times 10^{-3}\,\mathrm{cm^{2}/s}$ and **4.2 eV**", ["3.5e-3 cm^2/s", "4.2 eV"]),
        (r"25 $^\circ$C, 3.6 \AA, 10<sup>20</sup> cm<sup>-3</sup>", ["25 °C", "3.6 Å", "1e20 cm^-3"]),
    ],
)
def test_the_ways_that_papers_write_numbers(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "In 2019 and the 1990s (Smith, 2001), as of 3 May 2022 [3, 5–7] and elsewhere^{12}",
        "See Figs. 3 and 4.2, Eqs. (2)–(4), Table 1, Sec. 3.1, p. 212 and Fig. 2 C",
        "VASP 5.4.4, LAMMPS 3.2, version 2.1, doi:10.1038/x.1 and https://example.org/3.5",
        "The 2p states of 2D MoS_{2}, 1,4-dioxane, Ni(0), 6-31G*, C11, the (111) plane and [010]",
    ],
)
def test_numbers_that_only_name_things_are_passed_over(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        *((text, "untrusted_glyph") for text in ("[4?]100 K", "[?] 33 K", "63 [m?]m", "2 [?] 10^{[?]3} s")),
        *(
            (text, "untrusted_glyph")
            for text in ("5 cm^{[?] 1}", "3.2[?]0.1 eV", "1, 2 and 3 [?]C", "\x0233 K")
        ),
        *((text, "partial_unit") for text in ("3 eV/u.c.", "5 mmol gcat^{-1}")),
        *((text, "ambiguous_number") for text in ("3,615 Å", "3,54 eV", "2 × 1019 cm-3", "10-6 eV")),
    ],
)
def test_a_number_that_may_be_another_is_flagged(text, flag):
    found = find_quantities(plain_text(text))
    assert found and all(flag in quantity.flags for quantity in found)
