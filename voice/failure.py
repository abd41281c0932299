class Failure(Exception):
    """Something a client may be told: a code from the protocol and a sentence naming the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
