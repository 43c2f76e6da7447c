"""`--link` follows calls into the other modules of a link."""

from cli.kernels import BARRIER, HEADER, WRITE_OWN, kernel, read_partner
from harness import toolkit

CALLER = HEADER + ".extern .func meet();\n" + kernel("k", WRITE_OWN, "call meet;", read_partner(32))


def function(name, body, linkage=".visible"):
    return f"{linkage} .func {name}()\n{{\n{body}\nret;\n}}\n"


def verdict(here, *libraries, caller=CALLER):
    links = [word for i, text in enumerate(libraries) for word in ("--link", here.write(text, f"lib{i}.ptx"))]
    (only,) = here.check(here.write(caller), *links).kernels()
    return only["verdict"]


def test_a_call_that_leaves_the_module_names_the_flag(here):
    (only,) = here.check(here.write(CALLER)).kernels()
    assert (only["verdict"], "`--link`" in only["unproved"][0]) == ("unproved", True)


def test_the_callee_decides(here):
    assert verdict(here, HEADER + function("meet", BARRIER) + kernel("other", WRITE_OWN)) == "proved"
    assert verdict(here, HEADER + function("meet", "")) == "faulty"


def test_a_callee_may_call_a_third_module(here):
    middle = HEADER + ".extern .func inner();\n" + function("meet", "call inner;")
    assert verdict(here, HEADER + function("inner", BARRIER), middle) == "proved"


def test_private_functions_of_one_name_stay_apart(here):
    caller = CALLER + function("helper", BARRIER, linkage="")
    library = HEADER + function("helper", "", linkage="") + function("meet", "call helper;")
    assert verdict(here, library, caller=caller) == "faulty"


def test_only_exported_code_for_the_same_target_is_taken(here):
    assert verdict(here, HEADER + function("meet", BARRIER, linkage="")) == "unproved"
    assert verdict(here, HEADER.replace("sm_80", "sm_86") + function("meet", BARRIER)) == "unproved"


def test_a_callee_keeps_its_own_source_lines(here):
    race = ".shared .b32 word; .reg .b32 %r;\n.loc 1 7 1\nmov.u32 %r, %tid.x; st.shared.u32 [word], %r; bar.sync 0;"
    library = here.write(HEADER + function("meet", race) + '.file 1 "callee.cu"\n', "lib.ptx")
    out = here.run("check", here.write(CALLER + '.file 1 "caller.cu"\n'), "--block", "64", "--link", library).out
    assert "callee.cu:7" in out


def test_a_linked_source_keeps_its_functions(here):
    toolkit.find("nvcc")
    caller = here.write("__device__ void meet();\n__global__ void k() { meet(); }\n", "caller.cu")
    callee = here.write("__device__ void meet() { __syncthreads(); }\n", "callee.cu")
    (only,) = here.check(caller, "--link", callee).kernels()
    assert only["verdict"] == "proved"
