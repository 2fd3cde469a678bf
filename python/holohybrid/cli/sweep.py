"""holohybrid sweep"""


def sweep() -> None:
    raise NotImplementedError
