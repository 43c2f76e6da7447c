"""What every framework's hook does with a kernel: checks it once, and warns or raises."""

import threading
import warnings

from syncprove._commands import Options, check, flags_of, make_call
from syncprove._core import InputError
from syncprove._report import Finding, Report
from syncprove._site.sitecustomize import Hint, Watcher

# Compilers and their libraries emit what these rules warn of, in kernel after kernel.
_HABITS = {"cluster-scope", "elected-lane", "proxy-fence", "warpgroup-wait"}


class SynchronizationWarning(UserWarning):
    """A kernel is faulty or unproved, or could not be checked."""


class SynchronizationError(RuntimeError):
    """A kernel is faulty or could not be checked, and `enable` was given `fail=True`."""


def _findings(report: Report) -> list[Finding]:
    return [finding for kernel in report.kernels for finding in kernel.findings]


def _needs_attention(report: Report) -> bool:
    findings = _findings(report)
    return report.verdict != "proved" and not (findings and all(finding.silenced for finding in findings))


class Hook(Watcher):
    def __init__(self, compiler: str, fail: bool, options: Options) -> None:
        """Raises InputError if the options cannot be used."""
        super().__init__()
        make_call(options)
        self.reports: list[Report] = []
        self._compiler, self._fail, self._options = compiler, fail, options
        self._told_habits: set[str] = set()
        # Why each kernel seen so far is refused, if it is. An autotuner may catch the error and try again.
        self._refusals: dict[str, str | None] = {}
        # Frameworks compile in threads.
        self._lock = threading.RLock()

    def report_on(self, source: object) -> Report:
        return check(source, **self._options)

    def take(self, hint: Hint) -> None:
        self.judge(hint.kernel, hint.identity(), hint)

    def miss(self, what: str, error: Exception) -> None:
        message = f"{what} was not checked: {error}"
        if self._fail:
            raise SynchronizationError(message) from error
        warnings.warn(message, SynchronizationWarning, stacklevel=2)

    def judge(self, name: str, identity: str, source: object) -> None:
        with self._lock:
            if identity not in self._refusals:
                self._refusals[identity] = self._first_judgement(name, source)
            if refusal := self._refusals[identity]:
                raise SynchronizationError(refusal)

    def _first_judgement(self, name: str, source: object) -> str | None:
        try:
            report = self.report_on(source)
        except InputError as error:
            self.miss(f"`{name}`", error)
            return None
        self.reports.append(report)
        allowed: set[str] = set()
        # Habits are accepted one after another, until only what is this kernel's own remains.
        while True:
            findings = [finding for finding in _findings(report) if not finding.silenced]
            has_error = any(finding.severity == "error" for finding in findings)
            if has_error and self._fail:
                return f"\n{report}"
            habits = {finding.rule for finding in findings if finding.severity == "warning"} & (_HABITS - allowed)
            if not habits:
                break
            if not has_error:
                self._tell_once(habits, report)
            elif not habits <= self._told_habits:
                break
            allowed |= habits
            rest: Options = {**self._options, "allow": [*flags_of(self._options).get("allow", ()), *sorted(allowed)]}
            report = check(source, **rest)
        if _needs_attention(report):
            warnings.warn(f"\n{report}", SynchronizationWarning, stacklevel=2)
        return None

    def _tell_once(self, habits: set[str], report: Report) -> None:
        if new := sorted(habits - self._told_habits):
            self._told_habits.update(new)
            advice = (
                f"Code from {self._compiler} often gets {' and '.join(f'`{rule}`' for rule in new)} warnings, so they "
                f"are not repeated for later kernels. `reports()` still has them, and `allow={new}` accepts them."
            )
            warnings.warn(f"\n{report}\n{advice}", SynchronizationWarning, stacklevel=2)


class Slot:
    """Holds a framework's one hook. Its reports outlast it, until the next."""

    def __init__(self) -> None:
        self._hook: Hook | None = None
        self._reports: list[Report] = []

    def fill(self, hook: Hook) -> Hook:
        self.empty()
        self._hook, self._reports = hook, hook.reports
        return hook

    def empty(self) -> None:
        if self._hook:
            self._hook.close()
        self._hook = None

    def reports(self) -> list[Report]:
        return list(self._reports)
