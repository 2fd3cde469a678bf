"""holohybrid export"""


def export() -> None:
    raise NotImplementedError
