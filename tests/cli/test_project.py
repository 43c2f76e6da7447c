"""syncprove.toml, folders, launch sites, suppression comments and baselines."""

import pytest

from cli.kernels import BARRIER, PRIVATE, RACY, SAFE, SHIFTED, UNKNOWN, WRITE_OWN, kernel, module, read_partner

TEMPLATE = "_Z1kILi{}EfEvPfi"


def configure(here, *tables):
    here.write("version = 1\n" + "".join(f"[[kernel]]\n{table}\n" for table in tables), "syncprove.toml")


def blocks(outcome):
    return [kernel["blocks"] for kernel in outcome.kernels()]


def with_source(here, source, name="racy"):
    """A racy kernel whose write and read are said to come from the lines of a.cu that have `write` and `read`."""
    here.write(source, "a.cu")
    line = {word: source[: source.find(word)].count("\n") + 1 for word in ("write", "read")}
    statements = [f".loc 1 {line['write']} 1", WRITE_OWN, f".loc 1 {line['read']} 1", read_partner(32)]
    return here.write(module(kernel(name, *statements), '.file 1 "a.cu"\n'))


@pytest.mark.parametrize(
    ("value", "shapes"),
    [
        ("64", [[64, 1, 1]]),
        ('"32,2"', [[32, 2, 1]]),
        ("[32, 2]", [[32, 2, 1]]),
        ("[[64], [128]]", [[64, 1, 1], [128, 1, 1]]),
        ('"{template0 * 2}"', [[96, 1, 1]]),
    ],
)
def test_shape_from_the_file(here, value, shapes):
    configure(here, f'name = "k"\nblock = {value}')
    assert blocks(here.json("check", here.ptx(kernel(TEMPLATE.format(48), WRITE_OWN)))) == [shapes]


def test_static_kernel_of_separate_compilation_goes_by_its_own_name(here):
    configure(here, 'name = "k"\nblock = 96')
    assert blocks(here.json("check", here.ptx(kernel("__nv_static_8__ab_m_cu__Z1kPfi", WRITE_OWN)))) == [[[96, 1, 1]]]


def test_later_tables_and_flags_win_and_names_match_whole(here):
    configure(here, "block = 64", 'name = "saf|private"\nblock = 96')
    path = here.ptx(SAFE, PRIVATE)
    assert blocks(here.json("check", path)) == [[[64, 1, 1]], [[96, 1, 1]]]
    assert blocks(here.json("check", path, "--block", "128")) == [[[128, 1, 1]]] * 2
    assert all(kernel["block_guessed"] for kernel in here.json("check", path, "--no-config").kernels())


@pytest.mark.parametrize(
    ("table", "arguments", "is_reported"),
    [
        ('name = "saf"', ["."], True),
        ('name = "safe"', ["."], False),
        ('name = "safe"\nfile = "moved.ptx"', ["."], True),
        ('name = "saf"\nfile = "a.ptx"', ["a.ptx"], True),
        ('name = "saf"', ["a.ptx"], False),
        ('name = "saf"\nfile = "*.ptx"', ["a.ptx"], False),
        ('name = "safe"', [".", "--kernel", "private"], False),
    ],
)
def test_table_that_matches_no_kernel_is_reported_if_the_run_saw_all_candidates(here, table, arguments, is_reported):
    configure(here, "block = 64", table)
    here.ptx(SAFE, PRIVATE)
    done = here.run("check", *arguments)
    note = "syncprove: note: syncprove.toml:4: this `[[kernel]]` matches no kernel\n"
    assert (done.status, done.err) == (0, note if is_reported else "")


def test_assumptions_add_up_and_edits_rest_on_them(here):
    configure(here, "block = 64\nassume = 'n >= 0'", "param = { n = 0 }\nassume-noalias = true")
    (report,) = here.json("check", here.ptx(SHIFTED), "--assume", "n < 5").kernels()
    assert report["verdict"] == "proved"
    assert {"n >= 0 (given)", "n < 5 (given)", "n == 0 (given)"} <= set(report["assumptions"])
    assert "bar.sync" not in here.run("opt", here.ptx(PRIVATE)).out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[kernel]]\nblock = 64", "must start with `version = 1`"),
        ("version = 2", "newer syncprove"),
        ("version = 1\nblock = 64", "syncprove.toml:2: unknown key `block`"),
        ("version = 1\n[kernel]\nblock = 64", "two brackets"),
        ("version = 1\n[[kernel]]\nname = 'other'\nblok = 64", "syncprove.toml:2: there is no launch flag `--blok`"),
        ("version = 1\n[[kernel]]\nblock = 1.5", "syncprove.toml:3: expected a string"),
        ("version = 1\n[[kernel]]\nblock = true", "takes a value"),
        ("version = 1\n[[kernel]]\nblock = '{template3}'", "has no value for `safe`"),
        ("version = 1\n[[kernel]]\nname = '('", "not a regular expression"),
        ("version = 1\n[[kernel]\n", "syncprove.toml:2"),
    ],
)
def test_bad_file_is_named(here, text, cause):
    here.write(text, "syncprove.toml")
    assert cause in here.run("check", here.ptx(SAFE)).refusal()


def test_folder_is_walked_and_what_cannot_be_read_is_reported(here):
    for name, text in {"a": SAFE, "vendor": RACY, ".hidden": RACY, "b": "garbage"}.items():
        (here.folder / name).mkdir()
        here.write(module(text), f"{name}/k.ptx")
    here.write("version = 1\nexclude = ['vendor']", "syncprove.toml")
    done = here.run("check", ".", "--block", "64")
    assert (done.status, "1 kernel: 1 proved" in done.out, "not checked: b/k.ptx" in done.err) == (2, True, True)


def test_cached_report_is_the_same_and_a_damaged_one_is_ignored(here, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    here.ptx(SAFE, RACY, UNKNOWN, SHIFTED)
    fresh = here.check(".", "--no-cache", env={"SYNCPROVE_CACHE_DIR": str(cache)})
    assert list(cache.iterdir()) == []
    assert [here.check(".", env={"SYNCPROVE_CACHE_DIR": str(cache)}) for _ in range(2)] == [fresh] * 2
    entries = list(cache.glob("*/*"))
    assert len(entries) == 4
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9])
    assert here.check(".", env={"SYNCPROVE_CACHE_DIR": str(cache)}) == fresh
    assert here.check(".", "--param", "n=0", env={"SYNCPROVE_CACHE_DIR": str(cache)}).verdicts()["shifted"] == "proved"


@pytest.mark.parametrize(
    ("host", "shape"),
    [
        ("k<48, float><<<g, 96>>>(p, 1); k<8, float><<<g, 7>>>(p, 1);", [96, 1, 1]),
        (
            "#define W 48\nconstexpr int kRows = 1 << 1; void f() { dim3 b(W, kRows); k<48><<<g, b, 0, s>>>(p); }",
            [48, 2, 1],
        ),
        ("template <int T = 7> void f() { k<T><<<dim3(1, 2), dim3{T * 2}>>>(p); }", [96, 1, 1]),
        ("void g() { int n = 7; }\nvoid f(int n = 96) { k<48><<<1, n>>>(p); }", None),
        ("void f() { int n = 96; while (n < 999) { k<48><<<1, n>>>(p); n *= 2; } }", None),
        ("#ifndef N\n#define N 96\n#endif\nk<48><<<1, N>>>(p);", None),
        ("k<48><<<1, 96>>>(p); k<48><<<1, size()>>>(p);", None),
        ("// k<48><<<1, 96>>>(p);", None),
    ],
)
def test_constant_launch_sites_give_the_guess(here, host, shape):
    (report,) = here.json("check", with_source(here, f"write\nread\n{host}", TEMPLATE.format(48))).kernels()
    assert report["block_guessed"]
    assert ("launch sites" in report["assumptions"][0]) == (shape is not None)
    assert shape is None or (report["block"], report["verdict"]) == (shape, "faulty")


def test_launch_site_is_no_ground_for_an_edit(here):
    here.write("private<<<1, 64>>>(p);", "a.cu")
    path = here.write(module(kernel("private", ".loc 1 1 1", WRITE_OWN, BARRIER, read_partner(0)), '.file 1 "a.cu"\n'))
    assert BARRIER in here.run("opt", path).out


@pytest.mark.parametrize(
    ("source", "status", "remark"),
    [
        ("write  // syncprove: allow(race) the value is stale on purpose\nread", 0, ""),
        ("write\n/* syncprove: allow(race) stale\n on purpose */\n\nread", 0, ""),
        ("write  // syncprove: allow(race)\nread", 1, "a.cu:1: this comment silences nothing: it must read"),
        ("write  // syncprove: allow(races) stale\nread", 1, "no such rule"),
        ("// syncprove: allow(race) stale\nother\nwrite\nread", 1, "no such finding"),
        ('write "// syncprove: allow(race) stale"\nread', 1, ""),
    ],
)
def test_suppression_comment(here, source, status, remark):
    done = here.check(with_source(here, source), "--strict")
    (report,) = done.kernels()
    assert (done.status, report["verdict"], "silenced" in report["findings"][0]) == (status, "faulty", status == 0)
    assert remark in done.err and bool(remark) == bool(done.err)


def test_baseline_accepts_old_findings_wherever_they_move(here):
    assert here.check(with_source(here, "write(a);\nread(a);"), "--write-baseline", "known").status == 0
    assert here.read("known").splitlines()[2:] == ["a.ptx\tracy\trace\terror\tread(a);\twrite(a);"]
    assert here.check(with_source(here, "\n  write( a );  // moved\n\nread(a);"), "--baseline", "known").status == 0
    changed = here.check(with_source(here, "write(b);\nread(a);"), "--baseline", "known")
    assert (changed.status, "no longer occurs" in changed.err) == (1, True)


def test_baseline_covers_unproved_kernels_and_keeps_those_not_checked(here):
    here.write("version = 1\nbaseline = 'known'", "syncprove.toml")
    path = here.ptx(RACY, UNKNOWN)
    here.check(path, "--kernel", "racy", "--write-baseline", "known")
    assert (here.check(path).status, here.check(path, "--strict").status) == (0, 1)
    here.check(path, "--kernel", "unknown", "--write-baseline", "known")
    assert here.check(path, "--strict").status == 0


def test_file_that_is_no_baseline_is_neither_used_nor_overwritten(here):
    path = here.ptx(RACY)
    assert "is no baseline" in here.check(path, "--write-baseline", path).refusal()
    assert here.read(path) == module(RACY)
    assert (
        "newer syncprove" in here.check(path, "--baseline", here.write("syncprove baseline, version 2", "b")).refusal()
    )
