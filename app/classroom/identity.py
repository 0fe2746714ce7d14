"""The roles of a caller (teacher, assistant of one class, student) and what each may access."""

from dataclasses import dataclass

from ..store.ownership import Owner
from ..text import UserError
from .roster import Assistant, Student


@dataclass(frozen=True)
class Identity:
    """A browser can have a staff role and also be a student, such as to preview a class."""

    is_teacher: bool = False
    assistant: Assistant | None = None
    memberships: tuple[Student, ...] = ()  # One per joined class, the current class first.

    @property
    def student(self) -> Student | None:
        return self.memberships[0] if self.memberships else None

    @property
    def is_authenticated(self) -> bool:
        return bool(self.is_teacher or self.assistant or self.memberships)

    def is_staff_of(self, class_id: str) -> bool:
        return self.is_teacher or bool(self.assistant and self.assistant.class_id == class_id)

    def is_student_owner(self, owner: Owner) -> bool:
        return any(student.id == owner.student_id for student in self.memberships)

    def require_access(self, owner: Owner, *, writing: bool = False) -> None:
        """Raise `UserError` unless the caller may read, or with `writing` change, a resource.

        For a visitor's resource, the unguessable id is the credential. A resource that has a class
        but no student is a copy made by the class's staff.
        """
        if not owner.class_id or self.is_student_owner(owner):
            return
        if not self.is_staff_of(owner.class_id):
            raise self.make_access_error("class.errors.not_yours")
        if writing and owner.student_id and not self.is_teacher:
            raise self.make_access_error("class.errors.read_only")

    def get_copy_owner(self, source_owner: Owner, caller: Owner) -> Owner:
        """A staff copy of a class's resource belongs to the class, and is deleted with it."""
        if source_owner.class_id and not self.is_student_owner(source_owner):
            return Owner(source_owner.class_id, browser_id=caller.browser_id)
        return caller

    def make_access_error(self, key: str) -> UserError:
        return UserError(key, status=403 if self.is_authenticated else 401)
