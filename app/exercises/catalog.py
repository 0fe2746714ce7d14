"""The bundled exercises together with those that a teacher has made."""

from sqlalchemy import Connection

from ..store.materials import list_custom_exercises
from ..text import UserError
from .definitions import EXERCISES, Exercise


def list_exercises(connection: Connection) -> list[Exercise]:
    return [*EXERCISES.values(), *map(Exercise.from_document, list_custom_exercises(connection))]


def require_exercise(connection: Connection, exercise_id: str) -> Exercise:
    if exercise_id in EXERCISES:
        return EXERCISES[exercise_id]
    if documents := list_custom_exercises(connection, id=exercise_id):
        return Exercise.from_document(documents[0])
    raise UserError("exercises.errors.unknown", status=404)
