// A unified diff of one file, with hunks whose headers count their lines.
use std.numbers;

start = "--- a/" old:path "\n+++ b/" new:path "\n" hunks:hunk+ where {
    require same_file: old == new;
    require hunks_in_order: forall i in range(1, count(hunks)): int(hunks[i].old_start) >= int(hunks[i - 1].old_start) + int(hunks[i - 1].old_count);
};

hunk = "@@ -" old_start:natural "," old_count:natural " +" new_start:natural "," new_count:natural " @@\n" lines:line+ where {
    require old_count: int(old_count) == count([l for l in lines if not starts_with(l, "+")]);
    require new_count: int(new_count) == count([l for l in lines if not starts_with(l, "-")]);
    require changes_something: exists l in lines: not starts_with(l, " ");
};

line = (" " | "+" | "-") r"[a-z =();]*" "\n";
path = r"[a-z]+(/[a-z]+)*\.(c|py)";
