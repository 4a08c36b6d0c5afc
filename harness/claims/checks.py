"""Reads `checks.yaml`, a pack's answer key."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from harness.claims.numbers import parse_number
from harness.claims.yaml_text import load_yaml
from harness.errors import InputError
from harness.files import Frozen, explain
from harness.options import AnyCase

Conclusion = Literal["supported", "refuted", "inconclusive"]


def _number(value: object) -> object:
    return parse_number(value) if isinstance(value, str) else value


def _fraction(value: object) -> object:
    if isinstance(value, str) and value.endswith("%"):
        return parse_number(value[:-1]) / 100
    return _number(value)


Number = Annotated[Decimal, BeforeValidator(_number)]


class Question(Frozen):
    name: str
    question: str
    unit: str | None


class Check(Frozen):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1)
    question: str = ""
    held_out: bool = False
    conclusion: Annotated[Conclusion | None, AnyCase] = None
    value: Number | None = None
    unit: str | None = None
    abs_tol: Number | None = Field(None, ge=0)
    rel_tol: Annotated[Decimal, BeforeValidator(_fraction)] | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.value is None) == (self.conclusion is None):
            raise ValueError("give exactly one of `value` and `conclusion`")
        if self.abs_tol is not None and self.rel_tol is not None:
            raise ValueError("give `abs_tol` or `rel_tol`, not both")
        return self

    def asked(self) -> Question:
        return Question(name=self.name, question=self.question, unit=self.unit)

    def tolerance(self, expected: Decimal) -> Decimal:
        if self.abs_tol is not None:
            return self.abs_tol
        if self.rel_tol is not None:
            return self.rel_tol * abs(expected)
        return Decimal("0.5").scaleb(int(expected.as_tuple().exponent))


def load_checks(path: Path) -> tuple[Check, ...]:
    entries = load_yaml(path)
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path}: it is not a list of checks. Start each check with `- name:`.")
    checks: dict[str, Check] = {}
    for position, entry in enumerate(entries, start=1):
        check = _read_check(entry, f"{path}: check {position}")
        if checks.setdefault(check.name.casefold(), check) is not check:
            raise InputError(f"{path}: two checks are named {check.name!r}. Rename one.")
    return tuple(checks.values())


def _read_check(entry: Any, place: str) -> Check:
    if not isinstance(entry, dict):
        raise InputError(f"{place} is not a set of fields. Start it with `- name:`.")
    fields = {key.lower().replace("-", "_"): value for key, value in entry.items() if value != ""}
    if len(fields) < sum(value != "" for value in entry.values()):
        raise InputError(f"{place} has one field under two spellings. Keep one.")
    if name := fields.get("name"):
        place += f" ({str(name)[:60]})"
    if unknown := sorted(fields.keys() - Check.model_fields.keys()):
        raise InputError(f"{place}: `{unknown[0]}` is not a field. Use {', '.join(Check.model_fields)}.")
    try:
        return Check.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}.") from None
