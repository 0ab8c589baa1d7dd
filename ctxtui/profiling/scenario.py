"""The user's choices for one profile."""

from typing import NamedTuple

from ctxtui.policies.policy import NO_POLICY, Policy


class Scenario(NamedTuple):
    """None leaves a setting as the file has it."""

    model: str | None = None
    server: str | None = None
    tokenizer: str | None = None
    window: int | None = None
    reserve: int | None = None
    policy: Policy | None = None
    message: str | None = None
    """The user's next message. The loader adds it to the transcript, in a call not yet sent."""
    edits: tuple[tuple[int, str], ...] = ()
    """Other texts for blocks, by id."""
    bare: bool = False
    offline: bool = False
    redact: bool = False

    def as_recorded(self) -> "Scenario":
        """The same conversation, with every what-if taken away."""
        return Scenario(
            server=self.server,
            policy=NO_POLICY,
            message=self.message,
            bare=self.bare,
            offline=self.offline,
            redact=self.redact,
        )

    def command_line(self) -> list[str]:
        """The options that repeat this scenario. There is none for `edits`."""
        values = {
            "-m": self.model,
            "--server": self.server,
            "--tokenizer": self.tokenizer,
            "-w": self.window,
            "-r": self.reserve,
            "-p": self.policy and self.policy.text,
            "--message": self.message,
        }
        words = [word for option, value in values.items() if value is not None for word in option_words(option, value)]
        flags = {"--bare": self.bare, "--offline": self.offline, "--redact": self.redact}
        return words + [flag for flag, is_set in flags.items() if is_set]


def option_words(option: str, value: object) -> list[str]:
    """A value that starts with a dash is joined to its option, or it would be read as another one."""
    return [f"{option}={value}"] if str(value).startswith("-") else [option, str(value)]
