"""holohybrid reproduce"""


def reproduce() -> None:
    raise NotImplementedError
