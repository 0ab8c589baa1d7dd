"""Changes the scenario's settings one step at a time, and spells the command line that repeats it."""

import shlex

from ctxtui.draw.what_if import stepped
from ctxtui.models.catalogue.lookup import catalogue
from ctxtui.policies.policy import NO_POLICY, Policy, parse_policy, policy_of
from ctxtui.profiling.scenario import option_words
from ctxtui.tui.session import Session
from ctxtui.tui.state import Setting

WAYS_TO_OVERFLOW = (NO_POLICY.text, "reject", "truncate", "drop-oldest", "middle-out", "summarize", "recall")
"""The policies that one key goes through. The list of policies has the rest."""
SMALLEST_WINDOW = 100


def size_of(session: Session, setting: Setting) -> int:
    """The window or the reserve in force."""
    scenario, call = session.scenario, session.call
    if setting == "window":
        return scenario.window or call.window or call.prompt + call.reserve
    return call.reserve if scenario.reserve is None else scenario.reserve


def set_size(session: Session, setting: Setting, tokens: int) -> None:
    """Set the window or the reserve, as near to `tokens` as leaves the reserve inside the window."""
    scenario = session.scenario
    if setting == "window":
        session.set_scenario(scenario._replace(window=max(tokens, SMALLEST_WINDOW, scenario.reserve or 0)))
    else:
        session.set_scenario(scenario._replace(reserve=min(tokens, size_of(session, "window"))))


def step_setting(session: Session, setting: Setting, direction: int) -> None:
    """Take a setting to its next or previous value."""
    if setting == "model":
        session.set_model(_beside(session.scenario.model or session.profile.model.name, list(catalogue()), direction))
    elif setting == "policy":
        session.set_policy(_policy_beside(session.policy, direction))
        session.expect_policy(_policy_beside(session.policy, direction))
    else:
        own_window = [session.profile.own_window or 0] if setting == "window" else []
        set_size(session, setting, stepped(size_of(session, setting), direction, own_window))


def _policy_beside(policy: Policy, direction: int) -> Policy:
    """The last step is replaced if it is a way to overflow. Any other is kept, and one is added after it."""
    steps, last = policy.steps, NO_POLICY.text
    if steps and steps[-1].text in WAYS_TO_OVERFLOW:
        steps, last = steps[:-1], steps[-1].text
    chosen = parse_policy(_beside(last, list(WAYS_TO_OVERFLOW), direction))
    return policy_of([*steps, *chosen.steps])


def _beside(current: str, names: list[str], direction: int) -> str:
    return names[(names.index(current) + direction) % len(names)] if current in names else names[0]


def command_line(session: Session) -> str:
    """The command that shows the same. While text is hidden, it names no file and holds no words."""
    source, scenario, profile = session.opening.source, session.scenario, session.profile
    if session.policy.steps:
        scenario = scenario._replace(policy=session.policy)
    words = [str(path) for path in (source.path, *source.overrides.paths) if path]
    words += [word for option, value in source.options() for word in option_words(option, value)]
    if session.redacting:
        words = ["FILE"]
        scenario = scenario._replace(
            model=scenario.model and profile.model.name,
            policy=parse_policy(profile.policy) if profile.policy else scenario.policy and NO_POLICY,
            tokenizer=None,
            message=None,
            redact=True,
        )
    words += scenario.command_line()
    assert session.result
    if (conversation := session.request.conversation or session.result.transcript.latest) > 1:
        words += ["--conversation", str(conversation)]
    command = shlex.join(["ctxtui", *words])
    return command if source.pipe is None else f"… | {command}"
