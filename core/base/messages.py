"""Sentences for the user that an interface can translate after they are made."""

from typing import Self


class Message(str):
    """English text, which compares, prints and pickles as any other, and keeps its template and its values.

    A value that is itself a `Message` is translated too. Any other, such as a user's name, is left as it is.
    """

    template: str
    values: dict[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        message = super().__new__(cls, template.format(**values) if values else template)
        message.template, message.values = template, values
        return message

    @classmethod
    def of(cls, words: str) -> "Message":
        """Our own words, whether or not they are a message yet."""
        return words if isinstance(words, Message) else cls(words)


def message_of(error: Exception) -> str:
    """As `str(error)`, but a `Message` stays one."""
    return error.args[0] if len(error.args) == 1 and isinstance(error.args[0], Message) else str(error)
