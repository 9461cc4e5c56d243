# /// case
# title = "A new run path leaves alone the name that shares its bytes"
# rules = ["program.meaning-kept"]
# needs = ["shared"]
# steps = ["ld -shared -rpath /opt/example/plugins a.o -o out", "cp out edited", "patchelf --set-rpath /opt edited"]
# refusal = "fail"
# ///
# A linker may store `plugins` as the tail of the run path.
#--- a.s
    .data
    .dc.a plugins
