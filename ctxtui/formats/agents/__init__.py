"""The logs of coding agents, one module each."""

JSON_FORMATS: tuple[str, ...] = ()
TEXT_FORMATS: tuple[str, ...] = ()
