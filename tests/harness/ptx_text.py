"""Reads and edits PTX as text, so that tests do not take syncprove's word for what a module holds."""

import re

_BLOCK_BARRIER = re.compile(r"\b(?:bar|barrier)(?:\.cta)?\.(?:sync|red|arrive)\b")
_PLAIN_BARRIER = re.compile(r"(?:@!?%?\w+\s+)?\b(?:bar|barrier)(?:\.cta|\.warp)?\.sync\b[^;]*;")
_WAIT = re.compile(r"\bcp\.async\.wait_(?:all|group\s+(\w+))")
_ANY_WAIT = re.compile(r"\.wait_(?:all|group\S*\s+(\w+))")
_COMMENT_OR_STRING = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"')
_ENTRY = re.compile(r"\.entry\s+([\w$]+)")


def code_only(text: str) -> str:
    """Blanks the comments and strings of PTX or CUDA, keeping every offset and line number."""
    return _COMMENT_OR_STRING.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def end_of_body(code: str, start: int) -> int:
    """The offset just past the first balanced pair of braces at or after `start`."""
    depth = 0
    for brace in re.compile(r"[{}]").finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    raise ValueError("a kernel has no closing brace")


def kernel_bodies(ptx: str) -> dict[str, str]:
    code = code_only(ptx)
    return {entry[1]: code[entry.start() : end_of_body(code, entry.start())] for entry in _ENTRY.finditer(code)}


def block_barrier_lines(ptx: str) -> list[int]:
    lines = enumerate(code_only(ptx).splitlines(), 1)
    return [number for number, line in lines for _ in _BLOCK_BARRIER.finditer(line)]


def wait_lines(ptx: str) -> list[int]:
    return [number for number, line in enumerate(code_only(ptx).splitlines(), 1) if _WAIT.search(line)]


def wait_counts(ptx: str) -> list[int]:
    """The count of each cp.async, bulk and wgmma wait in order, with `wait_all` as 0."""
    return [int(count or "0", 0) for count in _ANY_WAIT.findall(code_only(ptx))]


def _loosened(wait: re.Match[str]) -> str:
    if wait[1] is None:
        return "cp.async.commit_group; cp.async.wait_group 1"
    return f"cp.async.wait_group {int(wait[1], 0) + 1}"


def weaken(ptx: str, line_number: int) -> str:
    """Deletes the barrier on a line, or loosens its wait by one group."""
    lines = ptx.splitlines(keepends=True)
    line = lines[line_number - 1]
    lines[line_number - 1] = _WAIT.sub(_loosened, _PLAIN_BARRIER.sub("", line))
    if lines[line_number - 1] == line:
        raise ValueError(f"no plain barrier or wait on line {line_number}: {line.strip()}")
    return "".join(lines)
