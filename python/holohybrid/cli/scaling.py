"""holohybrid scaling"""


def scaling() -> None:
    raise NotImplementedError
