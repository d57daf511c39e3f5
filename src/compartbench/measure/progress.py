"""How the runner tells its caller where it is."""


class Progress:
    """This one says nothing."""

    def stage(self, text: str) -> None:
        pass

    def rounds(self, done: int, share_done: float, seconds_left: float) -> None:
        pass
