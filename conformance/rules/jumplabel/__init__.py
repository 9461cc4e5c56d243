"""Jump labels: the table, its sites and keys, and what linking and patching do to them."""

from conformance.formats.jumplabel import may_have_keys
from conformance.model.area import Area

AREA = Area(__name__, lambda file: bool(file.options.jump_table) or may_have_keys(file.elf))
