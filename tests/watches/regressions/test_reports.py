"""Reading what runners write, and the search, without running anything."""

import json
import tracemalloc
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ronde.model.errors import UsageError
from ronde.model.settings import Settings
from ronde.spec.line import check_line, parse_line
from ronde.watches.tests import junit
from ronde.watches.tests.bisection import bisect
from ronde.watches.tests.memory import Memory, compare, suite_error_of
from ronde.watches.tests.results import EVERYTHING, SUITE, FailureDetail, Results, pack
from ronde.watches.tests.runners import choose
from ronde.watches.tests.runners.base import Invocation


@pytest.fixture
def read(tmp_path):
    def read(xml, encoding="utf-8"):
        (tmp_path / "report.xml").write_text(xml, encoding)
        return junit.read_reports([tmp_path / "report.xml"], Path("/clone"))

    return read


def outcomes(results):
    groups = {"passed": results.passed, "failed": results.failed, "skipped": results.skipped}
    return {name: outcome for outcome, names in groups.items() for name in names}


@pytest.mark.parametrize(
    ("cases", "outcome"),
    [
        ('<testcase name="t"><system-out>failure</system-out></testcase>', "passed"),
        ('<testcase name="t"><failure/></testcase>', "failed"),
        ('<testcase name="t"><skipped/><error message="teardown"/></testcase>', "failed"),
        ('<testcase name="t"><skipped type="pytest.xfail"/></testcase>', "skipped"),
        ('<testcase name="t" status="disabled"/>', "skipped"),
        ('<testcase name="t" status="notrun"/>', "skipped"),
        ('<testcase name="t"><skipped type="todo"/><failure/></testcase>', "skipped"),
        ('<testcase name="t"><flakyFailure><failure/></flakyFailure></testcase>', "passed"),
        ('<testcase name="t"><failure/><rerunFailure/></testcase>', "failed"),
        ('<testcase name="t"/><testcase name="t"><failure/></testcase>', "failed"),
        ('<testcase name="t"><failure/></testcase><testcase name="t"/>', "failed"),
        ('<testcase name="t"/><testcase name="t"><skipped/></testcase>', "passed"),
    ],
)
def test_the_worst_outcome_wins(read, cases, outcome):
    assert outcomes(read(f'<testsuites tests="99">{cases}</testsuites>')) == {"t": outcome}


def test_a_name_is_its_suites_class_and_title_without_what_varies(read):
    results = read(
        '<testsuite xmlns="urn:x" name="All-20260102030405"><testsuite name="a">'
        '<testcase name="t"/></testsuite><testsuite name="/clone/b.js">'
        '<testcase classname="C" name="t"/></testsuite></testsuite>'
    )
    assert results.passed == {"All::a::t", "All::b.js::C::t"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_fine(read, encoding):
    assert read('<testsuite><testcase name="é"/></testsuite>', encoding).passed == {"é"}


def test_counters_without_cases_are_no_result(read):
    assert not read('<testsuite tests="6" failures="0"/>').ran


@pytest.mark.parametrize("xml", ["", '<testsuite><testcase name="t"/>', "not XML"])
def test_a_report_that_is_cut_short_is_refused(read, xml):
    with pytest.raises(ValueError, match="not a whole JUnit report"):
        read(xml)


def test_a_module_that_does_not_load_blocks_its_own_tests(read):
    results = read(
        '<testsuite name="pytest"><testcase classname="" name="tests.a">'
        '<error message="collection failure">ImportError</error></testcase></testsuite>'
    )
    assert results.verdict("pytest::tests.a::t") == "blocked"
    assert results.verdict("pytest::tests.b::t") == "absent"


def test_a_file_that_never_loaded_does_not_explain_a_deleted_test(read):
    results = read(
        '<testsuite><testcase name="kept"/><testcase classname="Test suite failed to run" '
        'name="a.ts"><error>TS6258</error></testcase></testsuite>'
    )
    passing = pack(["kept", "gone"])
    assert compare(Memory(commit="c", passing=passing), results).suspects == {"c": {"gone"}}
    assert not compare(
        Memory(passing=passing, suite_error=suite_error_of(results)), results
    ).suspects


def test_a_report_is_not_held_in_memory(tmp_path):
    case = f'<testcase name="t"><system-out>{"x" * 2000}</system-out></testcase>'
    (tmp_path / "r.xml").write_text(f"<testsuite>{case * 5000}</testsuite>")
    tracemalloc.start()
    try:
        assert junit.read_reports([tmp_path / "r.xml"], tmp_path).passed == {"t"}
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_skipped_test_keeps_its_last_verdict_and_a_broken_build_loses_none():
    memory = Memory(commit="c", passing=pack("abc"))
    assert compare(memory, Results(passed={"a"}, skipped={"b"})).passing == {"a", "b", SUITE}
    broken = Results(broken={EVERYTHING: FailureDetail("no build")})
    assert compare(memory, broken).suspects == {"c": set("abc")}


def test_go_packages_interleave_and_one_may_not_build(tmp_path):
    lines = [
        {"Action": "build-output", "ImportPath": "c [c.test]", "Output": "c.go:3: undefined\n"},
        {"Action": "fail", "Package": "c", "FailedBuild": "c [c.test]"},
        {"Action": "run", "Package": "a", "Test": "TestX"},
        {"Action": "run", "Package": "b", "Test": "TestHangs"},
        {"Action": "output", "Package": "a", "Test": "TestX", "Output": "a_test.go:9: got 1\n"},
        {"Action": "pass", "Package": "b", "Test": "TestX"},
        {"Action": "fail", "Package": "a", "Test": "TestX"},
        {"Action": "fail", "Package": "a"},
        {"Action": "fail", "Package": "b"},
    ]
    output = "\n".join(["go: downloading", *map(json.dumps, lines)])
    results = choose(None, "go test ./...").read(Invocation(tmp_path, tmp_path), output)
    assert outcomes(results) == {
        "a::TestX": "failed",
        "b::TestX": "passed",
        "b::TestHangs": "failed",
    }
    assert results.failure_of("a::TestX").message == "a_test.go:9: got 1"
    assert results.failure_of("c::TestY").message == "c.go:3: undefined"
    assert [results.verdict(f"{name}::TestY") for name in "ab"] == ["absent", "blocked"]


def test_cargo_names_lose_their_hash_and_line(tmp_path):
    output = (
        "     Running unittests src/lib.rs (target/debug/deps/calc-0123456789abcdef)\n"
        "test a - should panic ... ok\ntest b ... ignored, slow\ntest c ... noise\nFAILED\n"
        "\nfailures:\n\n---- c stdout ----\nwrong\n\nfailures:\n    c\n\ntest result: FAILED.\n"
        "     Running tests/deep.rs (target/debug/deps/deep-0123456789abcdef)\n"
        "  process didn't exit successfully: (signal: 6, SIGABRT)\n"
        "   Doc-tests calc\ntest src/lib.rs - add (line 5) ... ok\n\ntest result: ok.\n"
    )
    results = choose(None, "cargo test").read(Invocation(tmp_path, tmp_path), output)
    assert results.passed == {"calc::a", "calc::src/lib.rs - add"}
    assert (results.skipped, results.failed["calc::c"].message) == ({"calc::b"}, "wrong")
    assert results.verdict("deep::recurses") == "blocked"


def test_a_jest_file_that_does_not_load_blocks_its_tests(tmp_path):
    tests = [
        {
            "title": "adds",
            "ancestorTitles": ["calc"],
            "status": "failed",
            "failureMessages": ["no"],
        },
        {"title": "later", "status": "todo"},
        {"title": "later", "status": "passed"},
    ]
    files = [
        {"name": f"{tmp_path}/a.js", "status": "failed", "assertionResults": tests},
        {"name": f"{tmp_path}/b.js", "status": "failed", "message": "SyntaxError"},
    ]
    run = Invocation(tmp_path, tmp_path / "report")
    run.report.write_text(json.dumps({"testResults": files}))
    results = choose(None, "npx jest").read(run, "")
    assert outcomes(results) == {
        "a.js::calc > adds": "failed",
        "a.js::later": "skipped",
        "a.js::later (2)": "passed",
    }
    assert results.failure_of("b.js::any").message == "SyntaxError"


@pytest.mark.parametrize(
    ("command", "test", "expected"),
    [
        ("cargo test -q --no-fail-fast", "c::a", "cargo test --no-fail-fast -- --exact a"),
        (
            "cargo test --workspace",
            "c::a",
            "cargo test --no-fail-fast --tests --workspace -- --exact a",
        ),
        ("cargo test | tee log", "c::a", "cargo test --no-fail-fast | tee log"),
        (
            "go test ./...",
            "p::TestA/$(x)",
            "go test -json -count=1 -vet=off -run '^(TestA)$' ./...",
        ),
        ("sh pytest-wrapper", "a", "sh pytest-wrapper"),
    ],
)
def test_a_users_command_keeps_its_meaning(tmp_path, command, test, expected):
    assert choose(None, command).instrumented(Invocation(tmp_path, tmp_path, [test])) == expected


def test_go_builds_only_the_packages_of_the_chosen_tests(tmp_path):
    (tmp_path / "go.mod").write_text("module example.com/shop\n")
    (tmp_path / "cart").mkdir()
    (tmp_path / "cart/cart_test.go").touch()
    runner = choose(None, "go test ./...")
    for package, built in (("cart", " ./cart"), ("gone", " ./...")):
        run = Invocation(tmp_path, tmp_path, [f"example.com/shop/{package}::TestAdd"])
        assert runner.instrumented(run).endswith(built)


@given(st.data(), st.integers(1, 64))
async def test_the_search_brackets_each_culprit(data, length):
    positions = st.integers(0, length - 1)
    culprits = data.draw(st.dictionaries(st.sampled_from("abc"), positions, min_size=1))
    unbuildable = data.draw(st.sets(positions, max_size=4))
    even = data.draw(st.booleans())
    weights = data.draw(
        st.lists(st.integers(1, 1 if even else 40), min_size=length, max_size=length)
    )
    tried = []

    async def probe(position, tests, left):
        tried.append(position)
        if position in unbuildable:
            return set(), tests
        return {test for test in tests if position >= culprits[test]}, set()

    spans = await bisect(weights, set(culprits), probe)
    assert sorted(test for span in spans for test in span.tests) == sorted(culprits)
    for span in spans:
        assert all(span.good < culprits[test] <= span.bad for test in span.tests)
        assert len(unbuildable) > 2 or set(range(span.good + 1, span.bad)) <= unbuildable
    assert unbuildable or len(tried) <= (6 if even else 14) * len(set(culprits.values()))


def test_a_memory_keeps_its_stored_field_names():
    stored = msgspec.msgpack.encode({"shape": "a", "halt": "b"})
    assert msgspec.msgpack.decode(stored, type=Memory) == Memory(fingerprint="a", suite_error="b")


def test_the_checkout_is_looked_for_only_at_the_start(tmp_path):
    assert check_line("tests missing", str(tmp_path), Settings()).target == "missing"
    with pytest.raises(UsageError, match="is not a folder"):
        parse_line("tests missing", str(tmp_path), Settings())
