"""The strict base model, shared field types, and conversion of validation errors to `UserError`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from ..data.table import MAX_ABSOLUTE_VALUE
from ..text import Message, UserError, has_text

# A parsed list or object takes thirty times its text's size. The largest valid body has half this.
MAX_JSON_CONTAINERS = 2_500_000

Number = Annotated[float, Field(ge=-MAX_ABSOLUTE_VALUE, le=MAX_ABSOLUTE_VALUE)]
Seed = Annotated[int, Field(ge=0, le=2**32 - 1)]
Probability = Annotated[float, Field(ge=0, le=0.95)]


class StrictModel(BaseModel):
    """Rejects unknown fields, NaN, and values that need coercion, such as "3" for a number."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def require_exactly_one(error_key: str, *values: object) -> None:
    """Raise the error `error_key` unless exactly one of `values` is not None."""
    if sum(value is not None for value in values) != 1:
        raise UserError(error_key)


def restrict_to(names: Iterable[str]) -> AfterValidator:
    """Return a validator that accepts only the strings in `names`."""
    allowed = list(names)

    def check_name(name: str) -> str:
        if name not in allowed:
            raise UserError("errors.invalid.literal_error", expected=", ".join(allowed))
        return name

    return AfterValidator(check_name)


def declare_enum(names: Iterable[str]) -> FieldInfo:
    """Add `names` to the JSON schema as an `enum`, from which the page builds its controls."""
    field: FieldInfo = Field(json_schema_extra={"enum": list(names)})
    return field


def _format_location(location: Sequence[int | str]) -> str:
    """Join `location` with dots, omitting the `<tag>` that Pydantic adds for a union branch."""
    return ".".join(str(segment) for segment in location if not str(segment).startswith("<"))


def convert_validation_errors(errors: Sequence[Mapping[str, Any]]) -> UserError:
    """Convert the first of Pydantic's `errors` to a translatable `UserError`."""
    error = errors[0]
    field, context = _format_location(error["loc"]), error.get("ctx", {})
    if isinstance(cause := context.get("error"), UserError):
        cause.field = ".".join(filter(None, [field, cause.field])) or None
        return cause
    message = Message(f"errors.invalid.{error['type']}", dict(context))
    if not has_text(message.key):
        message = Message("errors.invalid.other", {"reason": error["msg"]})
    return UserError(message.key, field=field or None, **message.values)


def parse_model[Parsed: BaseModel](model: type[Parsed], document: object) -> Parsed:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise convert_validation_errors(error.errors(include_input=False)) from None


def parse_json(annotation: Any, text: bytes) -> object:
    if text.count(b"[") + text.count(b"{") > MAX_JSON_CONTAINERS:
        raise UserError("errors.server.too_many_lists", status=413, most=MAX_JSON_CONTAINERS)
    try:
        return TypeAdapter(annotation).validate_python(json.loads(text))
    except ValidationError as error:
        raise convert_validation_errors(error.errors(include_input=False)) from None
    except (ValueError, RecursionError) as error:
        raise UserError("errors.invalid.json_invalid", error=str(error)) from None
