// A Doom WAD archive of text lumps: a header, the lumps, then a directory of their offsets and sizes.
use std.binary;

start = ("IWAD" | "PWAD") total:u32 directory_at:u32 lumps:lump+ b"\x00" directory:entry+ where {
    require lump_count: le(total) == count(directory) and count(directory) == count(lumps);
    require directory_offset: le(directory_at) == offset(directory);
    require lump_offsets: forall i in range(min(count(lumps), count(directory))): le(directory[i].position) == offset(lumps[i]);
    require lump_sizes: forall i in range(min(count(lumps), count(directory))): le(directory[i].size) == len(lumps[i]);
    require unique_names: distinct([text(e.name) for e in directory]);
};

lump = r"[ -~]*\n";
entry = position:u32 size:u32 name:lump_name;
lump_name = rb"[A-Z][A-Z0-9]{3}\x00{4}|[A-Z][A-Z0-9]{5}\x00{2}|[A-Z][A-Z0-9]{7}";
