"""Every option that we know of GNU ld, gold, LLD and mold, by what the link model makes of it.

The names are those of each linker's `--help`, and for what that leaves out, of its option parser. A name that ends
in `=` takes the next word if it has no value of its own. `z:now` stands for `-z now`. A long option may also be given
with `no-` before it, which undoes it.
"""

from enum import Enum, auto

_MODELLED = """
Tbss= Tdata= Ttext= Ttext-segment= image-base= section-start=
Bdynamic Bno-symbolic Bstatic Bsymbolic Bsymbolic-functions Bsymbolic-non-weak Bsymbolic-non-weak-functions R= Y= a=
allow-multiple-definition as-needed audit= auxiliary= build-id debug-names default-script= define-common defsym=
depaudit= dependent-libraries disable-new-dtags discard-all discard-sframe dynamic-linker= dynamic-list=
dynamic-list-cpp-new dynamic-list-cpp-typeinfo dynamic-list-data eh-frame-hdr emit-relocs enable-new-dtags end-group
end-lib entry= exclude-libs= export-dynamic export-dynamic-symbol= export-dynamic-symbol-list= fat-lto-objects filter=
fini= force-group-allocation format= gc-keep-exported gc-sections gdb-index icf= ignore-data-address-equality
ignore-function-address-equality ignore-unresolved-symbol= init= just-symbols= keep-unique= library= library-path=
nmagic noinhibit-exec omagic orphan-handling= output= pie plugin= pop-state push-state relocatable require-defined=
rpath= script= separate-debug-file shared soname= start-group start-lib static strip-all strip-debug strip-debug-gdb
strip-debug-non-line sysroot= undefined= undefined-glob= unresolved-symbols= version-script= warn-unresolved-symbols
weak-unresolved-symbols whole-archive wrap=

z:dead-reloc-in-nonalloc z:execstack z:force-bti z:force-ibt z:gcs z:global z:globalaudit z:ibt z:initfirst z:interpose
z:lam-u48 z:lam-u57 z:lazy z:loadfltr z:muldefs z:nodefaultlib z:nodefs z:nodelete z:nodlopen z:nodump
z:nodynamic-undefined-weak z:norewrite-endbr z:nosectionheader z:nostart-stop-gc z:now z:origin z:pac-plt
z:rewrite-endbr z:shstk z:start-stop-gc z:undefs z:x86-64-baseline z:x86-64-v2 z:x86-64-v3 z:x86-64-v4 z:zicfilp
z:zicfiss
"""

# Messages, and whether a link is refused.
_ABOUT_DIAGNOSTICS = """
V accept-unknown-input-arch allow-shlib-undefined assert= check-sections check-uleb128 color-diagnostics debug=
demangle detect-odr-violations disable-multiple-abs-defs enable-non-contiguous-regions-warnings error-execstack
error-handling-script= error-limit= error-rwx-segments error-unresolved-symbols fatal-warnings help
no-enum-size-warning no-warn-mismatch no-warnings no-wchar-size-warning perf print-dependencies print-gc-sections
print-icf-sections print-map print-map-discarded print-map-locals print-memory-usage print-output-format print-sysroot
stats target-help trace trace-symbol= undefined-version v verbose verbose-bp-section-orderer version vs-diagnostics
warn-alternate-em warn-backrefs warn-backrefs-exclude= warn-common warn-constructors warn-drop-version warn-execstack
warn-execstack-objects warn-ifunc-textrel warn-multiple-gp warn-once warn-rwx-segments warn-search-mismatch
warn-section-align warn-shared-textrel warn-symbol-ordering warn-textrel why-live=

z:bti-report z:cet-report z:defs z:execute-only-report z:gcs-report z:gcs-report-dynamic z:isa-level-report
z:lam-report z:lam-u48-report z:lam-u57-report z:notext z:pauth-report z:report-relative-reloc z:text z:textoff
z:zicfilp-func-sig-report z:zicfilp-unlabeled-report z:zicfiss-report
"""
# How the linker works, the other files that it writes, and what it ignores.
_ABOUT_THE_PROCESS = """
EB EL Map= Qy architecture= cref dependency-file= detach flavor= force-exe-suffix fork fuse-ld= g hash-size=
icf-iterations= keep-files-mapped keep-memory link-mapless m= map-whole-files max-cache-size= mmap-output-file
no-pipeline-knowledge nodefaultlibs nostdlib oformat= out-implib= p posix-fallocate preread-archive-symbols
print-archive-stats= print-symbol-counts= print-symbol-order= qmagic quick-exit reduce-memory-overheads repro
reproduce= rpath-link= thread-count= thread-count-final= thread-count-initial= thread-count-middle= threads time-trace
time-trace-granularity= why-extract=
"""
# Only the code that LTO generates is affected, which is not on trial.
_ABOUT_THE_COMPILER = """
disable-verify flto flto-partition= load-pass-plugin= mllvm= opt-remarks-filename= opt-remarks-format=
opt-remarks-hotness-threshold= opt-remarks-passes= opt-remarks-with-hotness plugin-opt= plugin-save-temps save-temps
strip-lto-sections lto-known-safe-vtables= thinlto-cache-policy= thinlto-distributor-arg= thinlto-remote-compiler-arg=
thinlto-remote-compiler-prepend-arg=
"""
# Choices that any linker may make unasked, and tables of its own. Every answer passes, so none is held to the option.
_ABOUT_FREE_CHOICES = """
Bgroup android-memtag-heap android-memtag-mode= android-memtag-stack apply-dynamic-relocs be32 be8 branch-to-branch
check-dynamic-relocations no-check-dynamic-relocations
bss-plt build-id-chunk-size-for-treehash= build-id-min-file-size-for-treehash= compress-debug-sections=
compress-sections= ctf-share-types= ctf-variables ctors-in-init-array disable-linker-version discard-locals
discard-none dotsyms embedded-relocs emit-stub-syms enable-linker-version execute-only filler= fix-arm1176
fix-cortex-a53-835769 fix-cortex-a53-843419 fix-cortex-a8 fix-stm32l4xx-629360 fix-v4bx fix-v4bx-interworking
fortran-common gnu-tls-tag gnu-unique gnu2-tls-tag gpsize= hash-bucket-empty-fraction= hash-style=
ld-generated-unwind-info long-plt merge-exidx-entries no-inline-optimize no-multi-toc no-opd-optimize no-pic-fixup
non-overlapping-opd optimize= pack-dyn-relocs= package-metadata pcrel-optimize pic-veneer plt-align plt-localentry
plt-static-chain plt-thread-safe power10-stubs ppc476-workaround randomize-section-padding= relax relax-gp rosegment
rosegment-gap= s390-pgste save-restore-funcs sdata-got secure-plt sort-common spare-dynamic-tags=
spare-program-headers= split-stack-adjust-size= start-stop strip-discarded stub-group-multi stub-group-size=
text-reorder tls-get-addr-optimize tls-get-addr-regsave tls-optimize toc-optimize toc-sort traditional-format
use-android-relr-tags use-blx vfp11-denorm-fix vle-reloc-fixup xosegment zero-to-bss

z:bndplt z:call-nop z:combreloc z:common z:common-page-size z:copyreloc z:dynamic-undefined-weak z:execstack-if-needed
z:hazardplt z:ibtplt z:indirect-extern-access z:keep-text-section-prefix z:lrodata-after-bss z:mark-plt z:max-page-size
z:memory-seal z:memtag-mode z:memtag-stack z:nobtcfi z:nocombreloc z:nocommon z:nocopyreloc z:noexecstack
z:noextern-protected-data z:nognustack z:noindirect-extern-access z:nokeep-text-section-prefix z:nolrodata-after-bss
z:nomark-plt z:nomemory-seal z:nopac-plt z:nopack-relative-relocs z:norelro z:noseparate-code z:notext-unlikely-segment
z:nounique z:nounique-symbol z:pack-relative-relocs z:rel z:rela z:relro z:retpolineplt z:rodynamic z:sectionheader
z:separate-code z:separate-loadable-segments z:stack-size z:start-stop-visibility z:start_stop_visibility
z:text-unlikely-segment z:unique z:unique-symbol z:wxneeded
"""


class Reach(Enum):
    """What an option that is not modelled can change."""

    ANYTHING = auto()
    ADDRESSES = auto()
    ORDER = auto()
    LAYOUT = auto()
    SURVIVAL = auto()
    NAMED_SECTION = auto()
    CODE = auto()
    REFERENCES = auto()
    PLATFORM_REFERENCES = auto()
    DEFINITIONS = auto()
    IFUNCS = auto()
    LIBRARIES = auto()
    EXPORTS = auto()
    HEADERS = auto()


_DOUBTED = {
    Reach.ANYTHING: """
        chroot= directory= incremental incremental-base= incremental-changed incremental-full incremental-patch=
        incremental-startup-unchanged incremental-unchanged incremental-unknown incremental-update mri-script=
        remap-inputs= remap-inputs-file= rsp-quoting= run= task-link=""",
    Reach.ADDRESSES: """
        Tldata-segment= Trodata-segment= physical-image-base=""",
    Reach.ORDER: """
        bp-compression-sort= bp-compression-sort-startup-functions bp-startup-sort= call-graph-ordering-file=
        call-graph-profile-sort irpgo-profile= relocatable-merge-sections reverse-sections section-ordering-file=
        shuffle-sections sort-section= split-by-file split-by-reloc symbol-ordering-file= unique""",
    Reach.LAYOUT: "section-align= section-order=",
    Reach.SURVIVAL: "enable-non-contiguous-regions",
    Reach.NAMED_SECTION: "discard-section=",
    Reach.CODE: "optimize-bb-jumps",
    Reach.REFERENCES: "z:noreloc-overflow",
    Reach.PLATFORM_REFERENCES: "target1-abs target1-rel target2=",
    Reach.DEFINITIONS: "cmse-implib in-implib=",
    Reach.IFUNCS: "z:ifunc-noplt",
    Reach.LIBRARIES: "add-needed copy-dt-needed-entries",
    Reach.EXPORTS: "default-imported-symver default-symver retain-symbols-file= version-exports-section=",
    Reach.HEADERS: "thumb-entry=",
}
_NO_EFFECT = f"{_ABOUT_DIAGNOSTICS} {_ABOUT_THE_PROCESS} {_ABOUT_THE_COMPILER} {_ABOUT_FREE_CHOICES}"


def _names(listing: str) -> frozenset[str]:
    return frozenset(word.removesuffix("=") for word in listing.split())


MODELLED = _names(_MODELLED)
NO_EFFECT = _names(_NO_EFFECT)
DOUBTED = {name: reach for reach, listing in _DOUBTED.items() for name in _names(listing)}
WITH_VALUE = frozenset(
    word[:-1] for word in " ".join((_MODELLED, _NO_EFFECT, *_DOUBTED.values())).split() if word.endswith("=")
)
FOR_THE_COMPILER = ("lto", "thinlto-", "no-lto-")
"""How the other options of link-time optimisation begin."""
ALIASES = {
    "(": "start-group",
    ")": "end-group",
    "A": "architecture",
    "Bshareable": "shared",
    "C": "directory",
    "E": "export-dynamic",
    "F": "filter",
    "G": "gpsize",
    "I": "dynamic-linker",
    "L": "library-path",
    "M": "print-map",
    "N": "omagic",
    "O": "optimize",
    "P": "depaudit",
    "S": "strip-debug",
    "T": "script",
    "Ur": "relocatable",
    "X": "discard-locals",
    "b": "format",
    "c": "mri-script",
    "call_shared": "Bdynamic",
    "d": "define-common",
    "dT": "default-script",
    "dc": "define-common",
    "dn": "Bstatic",
    "dp": "define-common",
    "dy": "Bdynamic",
    "e": "entry",
    "f": "auxiliary",
    "h": "soname",
    "i": "relocatable",
    "l": "library",
    "n": "nmagic",
    "no-pic-executable": "no-pie",
    "non_shared": "Bstatic",
    "nopie": "no-pie",
    "o": "output",
    "pic-executable": "pie",
    "q": "emit-relocs",
    "r": "relocatable",
    "s": "strip-all",
    "t": "trace",
    "u": "undefined",
    "w": "no-warnings",
    "x": "discard-all",
    "y": "trace-symbol",
}


def is_listed(name: str) -> bool:
    listed = (one in MODELLED or one in NO_EFFECT or one in DOUBTED for one in (name, name.removeprefix("no-")))
    return any(listed) or name.startswith(FOR_THE_COMPILER)
