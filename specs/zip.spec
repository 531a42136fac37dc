// ZIP archives: stored and deflated entries, and a central directory that mirrors them.

use std.binary;

set extension = "zip";
set size = 1000;

// What the central directory repeats of an entry, and where the entry starts.
type Entry = Entry(name: text, flags: text, method: text, crc: int, packed: int, size: int, offset: int);

names file_names: ();
/// The entries by their positions.
names placed: Entry;

// A field of all ones says that its value is in a record of ZIP64.
const WIDE16 = 0xffff;
const WIDE32 = 0xffffffff;

start = files:file+ directory:directory[[f.entry for f in files], 0] end[count(files), len(directory), len(files)]
    // The directory may have another order than the entries, zeros may follow an entry, and a `#!` line may come first.
    | @0 rb"(#![^\n]*\n)?" files:padded_file* directory:listing end[count(directory.records), len(directory), offset(directory)] where {
        when count(directory.records) == count(files);
    }
    // An archive that was added to may keep its old directories, and entries that only those list.
    | @0 body:((padded_file+ old_directory)+ padded_file*) directory:listing end[count(directory.records), len(directory), len(body)];

// The end record, for a directory with that many entries, that length and that position.
end[entries: int, length: int, at: int] = end_record[entries, length, at]
    | @0 zip64_end[entries, length, at] zip64_locator[at + length] wide_end_record[entries, length, at];

end_record[entries: int, length: int, at: int] =
    "PK\x05\x06" disk:u16 directory_disk:u16 on_disk:u16 total:u16 size:u32 position:u32
    comment_length:u16 comment:comment
    where {
        /// The archive is on one disk, number 0.
        require single_disk: le(disk) == 0 and le(directory_disk) == 0;
        /// The end record counts the entries on this disk.
        require disk_entry_count: le(on_disk) == entries;
        /// The end record counts the entries of the archive.
        require total_entry_count: le(total) == entries;
        /// The end record has the length of the central directory.
        require directory_size: le(size) == length;
        /// The end record has the position of the central directory.
        require directory_offset: le(position) == at;
        // Some readers turn a larger one into a negative seek.
        prefer le(position) <= at;
        /// The end record has the length of the archive's comment.
        require comment_length: le(comment_length) == len(comment);
        // Readers take the last end record, so what follows an earlier one is not a comment of the wrong length.
        when le(comment_length) == len(comment) or not contains(comment, "PK\x05\x06");
    };

wide_end_record[entries: int, length: int, at: int] =
    "PK\x05\x06" disk:u16 directory_disk:u16 on_disk:u16 total:u16 size:u32 position:u32
    comment_length:u16 comment:comment
    where {
        require single_disk: le(disk) in [0, WIDE16] and le(directory_disk) in [0, WIDE16];
        require disk_entry_count: le(on_disk) in [entries, WIDE16];
        require total_entry_count: le(total) in [entries, WIDE16];
        require directory_size: le(size) in [length, WIDE32];
        require directory_offset: le(position) in [at, WIDE32];
        require comment_length: le(comment_length) == len(comment);
    };

zip64_end[entries: int, length: int, at: int] =
    "PK\x06\x06" rest:u64 made_by version disk:u32 directory_disk:u32 on_disk:u64 total:u64 size:u64 position:u64
    blob{bytes: le(rest) - 44}
    where {
        require single_disk: le(disk) == 0 and le(directory_disk) == 0;
        require disk_entry_count: le(on_disk) == entries;
        require total_entry_count: le(total) == entries;
        require directory_size: le(size) == length;
        require directory_offset: le(position) == at;
    };

zip64_locator[at: int] = "PK\x06\x07" disk:u32 position:u64 disks:u32 where {
    when le(position) == at;
    require single_disk: le(disk) == 0 and le(disks) <= 1;
};

// Entries

file = e:local_entry where { let entry = e.entry; declare placed[entry.offset] = entry; };

padded_file = file rb"\x00*";

local_entry =
      @4 "PK\x03\x04" version flags:plain_flags method:method timestamp crc:u32 packed:u32 size:u32
        names:names data:data[le(method)] where {
        /// An entry's CRC is that of its uncompressed data.
        require data_crc: le(crc) == crc32(data.plain);
        /// The compressed size is the length of the data as it is stored.
        require compressed_size: le(packed) == len(data);
        /// The uncompressed size is the length of the data once it is inflated.
        require uncompressed_size: le(size) == len(data.plain);
        let entry = Entry(names.name, flags, method, le(crc), le(packed), le(size), offset(self));
    }
    | @0 "PK\x03\x04" version flags:plain_flags method:method timestamp crc:u32 packed:u32 size:u32
        names:names data:data[le(method)] where {
        when WIDE32 in [le(packed), le(size)];
        let wide = widened([le(size), le(packed)], zip64_block(names.extra));
        require data_crc: le(crc) == crc32(data.plain);
        require compressed_size: wide[1] == len(data);
        require uncompressed_size: wide[0] == len(data.plain);
        let entry = Entry(names.name, flags, method, le(crc), wide[1], wide[0], offset(self));
    }
    // A writer that cannot seek puts the CRC and the sizes after the data.
    | "PK\x03\x04" version flags:streamed_flags method:streamed_method timestamp placeholders
        names:names data:data[le(method)] ("PK\x07\x08" | @0 "") crc:u32
        (packed:u32 size:u32 | @0 packed:u64 size:u64) where {
        when len(size) == 4 or zip64_block(names.extra) != "";
        /// An entry's CRC is that of its uncompressed data.
        require data_crc: le(crc) == crc32(data.plain);
        /// The compressed size is the length of the data as it is stored.
        require compressed_size: le(packed) == len(data);
        /// The uncompressed size is the length of the data once it is inflated.
        require uncompressed_size: le(size) == len(data.plain);
        let entry = Entry(names.name, flags, method, le(crc), le(packed), le(size), offset(self));
    };

names = name_length:u16 extra_length:u16 name:path extra:extra where {
    when le(name_length) == len(name);
    when le(extra_length) == len(extra);
    // ZIP allows two entries of one name, but a reader then sees only one of them.
    prefer name not in file_names;
    declare file_names[name];
};

data[method: int] =
      bytes:content where { when method == 0; let plain = text(bytes); }
    | stream:deflate<content> where { when method == 8; let plain = text(stream.content); };

@size(120) content = @3 r"((zip|file|data|entry|[a-z]{1,9})[ \n])*" | rb"[\x00-\xff]*";

/// The data of the block with the ID 1 in an extra field, or nothing.
fn zip64_block(extra: text) -> text =
    if len(extra) < 4 or len(extra) < 4 + le(extra[2:4]) then ""
    else if le(extra[:2]) == 1 then extra[4:4 + le(extra[2:4])]
    else zip64_block(extra[4 + le(extra[2:4]):]);

/// The values of these fields: each that is all ones stands for the next 64 bits of the block.
fn widened(fields: [int], block: text) -> [int] =
    if count(fields) == 0 then []
    else if fields[0] == WIDE32 and len(block) >= 8 then [le(block[:8])] ++ widened(fields[1:], block[8:])
    else [fields[0]] ++ widened(fields[1:], block);

// The central directory

directory[entries: [Entry], i: int] =
      record[entries[i]] directory[entries, i + 1] where { when i < count(entries); }
    | "" where { when i == count(entries); };

record[entry: Entry] =
    "PK\x01\x02" made_by version flags:(@4 plain_flags | streamed_flags) method:method timestamp crc:u32 packed:u32 size:u32
    name_length:u16 extra_length:u16 comment_length:u16 "\0\0" attributes position:u32
    name:path extra:extra comment:comment
    where {
        when le(name_length) == len(name);
        when le(extra_length) == len(extra);
        when le(comment_length) == len(comment);
        // Readers give up on unknown flags and undecodable names before they compare anything.
        prefer matches(name, r"[ -~]+");
        prefer le(flags) in [0, 0x8, 0x800, 0x808];
        /// The central directory has the name of the entry.
        require directory_name_matches: name == entry.name;
        /// The central directory has the flags of the entry.
        require directory_flags_match: flags == entry.flags;
        /// The central directory has the compression method of the entry.
        require directory_method_matches: method == entry.method;
        /// The central directory has the CRC of the entry.
        require directory_crc_matches: le(crc) == entry.crc;
        /// The central directory has the compressed size of the entry.
        require directory_compressed_size: le(packed) == entry.packed;
        /// The central directory has the uncompressed size of the entry.
        require directory_uncompressed_size: le(size) == entry.size;
        /// The central directory has the position of the entry's local header.
        require entry_offset: le(position) == entry.offset;
    };

// A directory whose records find their entries by position, as a reader does. They may use ZIP64.
listing = records:listed_record* where { when distinct([r.at for r in records]); };

listed_record = r:any_record where {
    let wide = widened([le(r.size), le(r.packed), le(r.position)], zip64_block(r.extra));
    let at = wide[2];
    require entry_offset: at in placed;
    let entry = placed[at];
    require directory_name_matches: r.name == entry.name;
    require directory_flags_match: r.flags == entry.flags;
    require directory_method_matches: r.method == entry.method;
    require directory_crc_matches: le(r.crc) == entry.crc;
    require directory_compressed_size: wide[1] == entry.packed;
    require directory_uncompressed_size: wide[0] == entry.size;
};

any_record = "PK\x01\x02" made_by version flags:(plain_flags | streamed_flags) method:method timestamp crc:u32 packed:u32 size:u32
    name_length:u16 extra_length:u16 comment_length:u16 "\0\0" attributes position:u32
    name:blob{bytes: le(name_length)} extra:blob{bytes: le(extra_length)} blob{bytes: le(comment_length)};

old_directory = any_record+ "PK\x05\x06" u64 u64 length:u16 blob{bytes: le(length)};

// Fields

version = @0 u16 | "\x14\0";
// Version 2.0 or 3.0, on MS-DOS or Unix.
made_by = @0 u16 | r"[\x14\x1e][\x00\x03]";

// Bit 0, encryption, is clear. Bit 3 means that a data descriptor follows; bit 11 that the name is UTF-8.
plain_flags = @0 rb"[\x00\x02\x04\x06][\x00-\xff]" | r"\x00[\x00\x08]";
streamed_flags = @0 rb"[\x08\x0a\x0c\x0e][\x00-\xff]" | r"\x08[\x00\x08]";
placeholders = @0 rb"[\x00-\xff]{12}" | r"\x00{12}";

// Stored, and deflated.
method = "\0\0" | @2 "\x08\0";
streamed_method = @0 "\0\0" | "\x08\0";

// MS-DOS time and date, in bit fields. Those that are generated are real ones.
timestamp = @0 u32 | rb"[\x00-\x1d\x20-\x3d\x40-\x5d][\x00-\xbf][\x21-\x3c\x41-\x5c\x61-\x7c][\x20-\x6f]";

// Internal and external attributes: none, or a Unix file with mode 644 or 755.
attributes = @0 rb"[\x00-\xff]{6}" | rb"[\x00\x01]\x00\x00\x00(\x00\x00|\xa4\x81|\xed\x81)";

path = @0 rb"[\x01-\xff]+" | r"([a-z]{2,8}/){0,2}[a-z]{2,10}(\.(txt|c|bin|md))?";

// The generated extra fields are a modification time, and a block with an unassigned ID.
extra = @0 blob | @5 "" | rb"UT\x05\x00\x01[\x00-\xff]{3}[\x40-\x6f]" | rb"\x99\x77\x04\x00[\x00-\xff]{4}";

comment = @0 blob | @4 "" | r"[A-Z][a-z]{1,8}( [a-z]{1,8}){0,4}";
