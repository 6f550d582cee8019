"""Checks parsed JSON or TOML against a dataclass."""

from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from hwgen.errors import HwgenError

T = TypeVar("T")


def parse(schema: type[T], content: object) -> T:
    try:
        return TypeAdapter(schema).validate_python(content, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        unknown = first["type"] == "unexpected_keyword_argument"
        problem = "no such setting" if unknown else first["msg"]
        raise HwgenError(f"{'.'.join(map(str, first['loc']))}: {problem}") from None
