"""The names of linker options, from the `--help` of GNU ld 2.46, gold 1.16, LLD 22 and mold 2.40.

Each long one may also be given with `no-` before it.
"""

_WITH_VALUE = """
Map Tbss Tdata Tldata-segment Trodata-segment Ttext Ttext-segment android-memtag-mode architecture assert audit
auxiliary bp-compression-sort bp-startup-sort build-id-chunk-size-for-treehash build-id-min-file-size-for-treehash
call-graph-ordering-file chroot compress-debug-sections compress-sections ctf-share-types dT debug default-script
defsym depaudit dependency-file directory dynamic-linker dynamic-list entry error-handling-script error-limit
exclude-libs export-dynamic-symbol export-dynamic-symbol-list filter fini flavor flto-partition format fuse-ld gpsize
hash-bucket-empty-fraction hash-size hash-style icf icf-iterations ignore-unresolved-symbol image-base in-implib
incremental-base incremental-patch init irpgo-profile just-symbols keep-unique library library-path load-pass-plugin
max-cache-size mllvm mri-script oformat opt-remarks-filename opt-remarks-format opt-remarks-hotness-threshold
opt-remarks-passes optimize orphan-handling out-implib output pack-dyn-relocs plugin plugin-opt print-archive-stats
print-symbol-counts print-symbol-order randomize-section-padding remap-inputs remap-inputs-file reproduce
require-defined retain-symbols-file rosegment-gap rpath rpath-link rsp-quoting run script section-ordering-file
section-start soname sort-section spare-dynamic-tags spare-program-headers split-stack-adjust-size stub-group-size
symbol-ordering-file sysroot target2 task-link thread-count thread-count-final thread-count-initial
thread-count-middle thumb-entry time-trace-granularity trace-symbol undefined undefined-glob unresolved-symbols
version-exports-section version-script warn-backrefs-exclude why-extract why-live wrap
"""
_SWITCHES = """
Bdynamic Bgroup Bno-symbolic Bshareable Bstatic Bsymbolic Bsymbolic-functions Bsymbolic-non-weak
Bsymbolic-non-weak-functions EB EL Qy Ur accept-unknown-input-arch add-needed allow-multiple-definition
allow-shlib-undefined android-memtag-heap android-memtag-stack apply-dynamic-relocs as-needed be8
bp-compression-sort-startup-functions branch-to-branch bss-plt build-id call-graph-profile-sort call_shared
check-sections cmse-implib color-diagnostics copy-dt-needed-entries cref ctf-variables ctors-in-init-array dc
debug-names default-imported-symver default-symver define-common demangle dependent-libraries detach
detect-odr-violations disable-linker-version disable-multiple-abs-defs disable-new-dtags discard-all discard-locals
discard-none discard-sframe dn dotsyms dp dy dynamic-list-cpp-new dynamic-list-cpp-typeinfo dynamic-list-data
eh-frame-hdr embedded-relocs emit-relocs emit-stub-syms enable-linker-version enable-new-dtags
enable-non-contiguous-regions enable-non-contiguous-regions-warnings end-group end-lib error-execstack
error-rwx-segments error-unresolved-symbols execute-only export-dynamic fat-lto-objects fatal-warnings fix-arm1176
fix-cortex-a53-835769 fix-cortex-a53-843419 fix-cortex-a8 fix-stm32l4xx-629360 fix-v4bx fix-v4bx-interworking flto
force-exe-suffix force-group-allocation fork fortran-common gc-keep-exported gc-sections gdb-index gnu-tls-tag
gnu-unique gnu2-tls-tag help ignore-data-address-equality ignore-function-address-equality incremental
incremental-changed incremental-full incremental-startup-unchanged incremental-unchanged incremental-unknown
incremental-update keep-files-mapped keep-memory ld-generated-unwind-info long-plt map-whole-files merge-exidx-entries
mmap-output-file nmagic no-enum-size-warning no-inline-optimize no-multi-toc no-opd-optimize no-pic-fixup
no-pipeline-knowledge no-warn-mismatch no-warnings no-wchar-size-warning noinhibit-exec non-overlapping-opd non_shared
nostdlib omagic opt-remarks-with-hotness optimize-bb-jumps package-metadata pcrel-optimize perf pic-executable
pic-veneer pie plt-align plt-localentry plt-static-chain plt-thread-safe plugin-save-temps pop-state posix-fallocate
power10-stubs ppc476-workaround preread-archive-symbols print-gc-sections print-icf-sections print-map
print-map-discarded print-map-locals print-memory-usage print-output-format print-sysroot push-state qmagic quick-exit
reduce-memory-overheads relax relax-gp relocatable repro reverse-sections rosegment s390-pgste save-restore-funcs
save-temps sdata-got secure-plt separate-debug-file shared shuffle-sections sort-common split-by-file split-by-reloc
start-group start-lib static stats strip-all strip-debug strip-debug-gdb strip-debug-non-line strip-discarded
strip-lto-sections stub-group-multi target-help target1-abs target1-rel text-reorder threads time-trace
tls-get-addr-optimize tls-get-addr-regsave tls-optimize toc-optimize toc-sort trace traditional-format
undefined-version unique use-android-relr-tags use-blx verbose verbose-bp-section-orderer version vfp11-denorm-fix
vle-reloc-fixup vs-diagnostics warn-alternate-em warn-backrefs warn-common warn-constructors warn-drop-version
warn-execstack warn-execstack-objects warn-ifunc-textrel warn-multiple-gp warn-once warn-rwx-segments
warn-search-mismatch warn-section-align warn-shared-textrel warn-symbol-ordering warn-textrel warn-unresolved-symbols
weak-unresolved-symbols whole-archive xosegment
"""

WITH_VALUE = frozenset(_WITH_VALUE.split())
"""The value may be the next word."""
SWITCHES = frozenset(_SWITCHES.split())
"""Some of these take a value after `=`."""
SHORT_WITH_VALUE = frozenset("AFGILOPRTYabcefhlmouyz")
SHORT_SWITCHES = frozenset("()EMNSVXdginpqrstvwx")
FOR_THE_COMPILER = ("lto", "thinlto-", "no-lto-")
"""How the options of link-time optimisation begin."""
