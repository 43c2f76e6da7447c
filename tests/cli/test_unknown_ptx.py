"""PTX that is not understood costs its own kernel the proof and its edits, and costs no other kernel anything."""

import pytest

from cli.kernels import BARRIER, HEADER, PRIVATE, RACY, SAFE, kernel, module

OTHERS = {"safe": "proved", "racy": "faulty"}

UNKNOWN_STATEMENTS = {
    "arithmetic": ("add.novel.u32 %v, %t, 1;", "add.novel.u32"),
    "ratio": ("mov.sp::2:4.b32 %v, %t;", "sp::2:4"),
    "cache-hint": ("ld.global.L2::novel.u32 %v, [%out];", "L2::novel"),
    "qualifier-of-another-opcode": ("st.global.nc.u32 [%out], %t;", "st.global.nc"),
    "type-on-a-fence": ("fence.sc.cta.b32;", "fence.sc.cta.b32"),
    "fence": ("fence.proxy.novel;", "fence.proxy.novel"),
    "hint": ("prefetch.global.novel [%out];", "prefetch.global.novel"),
    "multimem": ("multimem.novel.global [%out], [%own];", "multimem.novel"),
    "surface": ("sust.b.1d.novel.b32.trap [%out, {%t}], {%t};", "sust.b.1d.novel"),
    "branch": ("bra.novel next; next:", "bra.novel"),
    "exit": ("exit.novel;", "exit.novel"),
    "operand": ("ld.global.u32 %v, [%out].novel;", "operands of `ld.global.u32`"),
    "directive": (".novel .b32 %w; mov.u32 %w, 1;", ".novel"),
    "type": (".reg .novel %w; mov.b32 %v, %w;", ".novel"),
    "special-register": ("mov.u32 %v, %novel_id;", "%novel_id"),
    "negative-count": ("cp.async.wait_group -1;", "negative"),
    "tensor-memory": ("tcgen05.novel;", "tensor-memory"),
    "multimem-in-shared-memory": ("cvta.shared.u64 %out, tile; multimem.st.b32 [%out], %t;", "shared memory"),
}


@pytest.mark.parametrize(("statement", "reason"), UNKNOWN_STATEMENTS.values(), ids=UNKNOWN_STATEMENTS)
def test_an_unknown_statement_costs_only_its_kernel(here, statement, reason):
    outcome = here.check(here.ptx(SAFE, kernel("odd", statement), RACY))
    assert outcome.verdicts() == OTHERS | {"odd": "unproved"}
    assert reason in outcome.kernels()[1]["unproved"][0]


@pytest.mark.parametrize("name", ["arithmetic", "hint", "operand", "directive", "special-register", "tensor-memory"])
def test_the_barriers_beside_an_unknown_statement_stay(here, name):
    path = here.ptx(kernel("odd", BARRIER, UNKNOWN_STATEMENTS[name][0], BARRIER))
    assert here.run("opt", path, "--block", "64", "-o", "out.ptx").status == 0
    assert here.read("out.ptx") == here.read(path)


@pytest.mark.parametrize(("version", "verdict"), [("9.5", "proved"), ("9.6", "unproved"), ("9.10", "unproved")])
def test_only_a_known_isa_is_proved_or_edited(here, version, verdict):
    path = here.write(module(kernel("k", BARRIER, BARRIER)).replace("8.0", version))
    assert here.check(path).verdicts() == {"k": verdict}
    here.run("opt", path, "--block", "64", "-o", "out.ptx")
    assert (here.read("out.ptx") == here.read(path)) == (verdict == "unproved")


@pytest.mark.parametrize(
    ("directives", "verdict"),
    [('.language "cuda c++", 3', "proved"), ('.novel "a", 2', "unproved"), (".reqnctapercluster 64", "unproved")],
)
def test_a_directive_of_a_kernel_costs_at_most_that_kernel(here, directives, verdict):
    outcome = here.check(here.ptx(SAFE, kernel("odd", directives=directives), RACY))
    assert outcome.verdicts() == OTHERS | {"odd": verdict}


def test_an_unknown_declaration_costs_the_kernels_that_name_it(here):
    user = kernel("user", "mov.u32 %v, thing;")
    assert here.check(here.ptx(".novel .b32 thing[4];\n", SAFE, user, RACY)).verdicts() == OTHERS | {"user": "unproved"}


def test_an_unknown_directive_that_names_nothing_costs_every_kernel(here):
    assert here.check(here.ptx(".novel 64\n", SAFE, PRIVATE)).verdicts() == {"safe": "unproved", "private": "unproved"}


@pytest.mark.parametrize(
    "text",
    [
        '# 1 "a.ptx"\n',
        "@@DWARF .byte 0x01, 0x02\n",
        ".nv_intermediate_source_section {\n.code_block {\n.source_begin\nit's \"{\n.source_end\n}\n}\n",
    ],
    ids=["line-marker", "dwarf", "quoted-source"],
)
def test_debugging_text_costs_nothing(here, text):
    assert here.check(here.ptx(text, SAFE, RACY)).verdicts() == OTHERS


MALFORMED = {
    "missing-operand": (kernel("k", "add.u32 %v, , 1;"), "expected a number"),
    "missing-comma": (kernel("k", "add.u32 %v, %t %t;"), "expected `;`"),
    "missing-bracket": (kernel("k", "ld.shared.u32 %v, [%own;"), "expected `]`"),
    "unfinished-constant": (kernel("k", "mov.u32 %v, 1 + ;"), "expected a number"),
    "bad-number": (kernel("k", "mov.u32 %v, 0x;"), "well-formed number"),
    "count-in-a-register": (kernel("k", "cp.async.wait_group %t;"), "must be a constant"),
    "misspelt-entry": (SAFE.replace(".visible .entry", ".entyr"), "`.entyr` is not known"),
}


@pytest.mark.parametrize(("source", "cause"), MALFORMED.values(), ids=MALFORMED)
def test_malformed_text_is_still_an_error(here, source, cause):
    done = here.check(here.write(HEADER + source + RACY))
    assert (done.status, cause in done.err) == (2, True)
