# /// case
# title = "A probe in a C++ inline function has one note"
# rules = [
#     "stapsdt.link-keeps-probes",
#     "stapsdt.no-stale-note",
#     "stapsdt.sites-are-distinct",
#     "stapsdt.site-is-nop",
#     "stapsdt.arguments-are-well-formed",
#     "stapsdt.note-joins-its-group",
#     "stapsdt.base-section-present",
#     "stapsdt.base-matches-section",
# ]
# needs = ["shared", "comdat"]
# steps = [
#     "c++ -O1 -fPIC -DCALLER=one -c user.cc -o one.o",
#     "c++ -O1 -fPIC -DCALLER=two -c user.cc -o two.o",
#     "ld -shared one.o two.o -o out",
# ]
# refusal = "fail"
# judge = ["one.o", "out"]
# ///
# Stock sys/sdt.h. Both objects have a copy of the function and of its note, and one of each should remain.
#--- user.cc
#include <sys/sdt.h>
__attribute__((noinline)) inline int twice(int value) {
    STAP_PROBE1(t, twice, value);
    return 2 * value;
}
int CALLER(int value) { return twice(value) + 1; }
