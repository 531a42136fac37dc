// ZIP archives: stored and deflated entries, and a central directory that mirrors them.

use std.binary;

set extension = "zip";
set size = 1000;

// What the central directory repeats of an entry, and where the entry starts.
type Entry = Entry(name: text, flags: text, method: text, crc: int, packed: int, size: int, offset: int);

names file_names: ();

start = files:file+ directory:directory[[f.entry for f in files], 0]
    "PK\x05\x06" disk:u16 directory_disk:u16 on_disk:u16 total:u16 size:u32 position:u32
    comment_length:u16 comment:comment
    where {
        /// The archive is on one disk, number 0.
        require single_disk: le(disk) == 0 and le(directory_disk) == 0;
        /// The end record counts the entries on this disk.
        require disk_entry_count: le(on_disk) == count(files);
        /// The end record counts the entries of the archive.
        require total_entry_count: le(total) == count(files);
        /// The end record has the length of the central directory.
        require directory_size: le(size) == len(directory);
        /// The end record has the position of the central directory.
        require directory_offset: le(position) == len(files);
        // Some readers turn a larger one into a negative seek.
        prefer le(position) <= len(files);
        /// The end record has the length of the archive's comment.
        require comment_length: le(comment_length) == len(comment);
    };

// Entries

file =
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
    // A writer that cannot seek puts the CRC and the sizes after the data.
    | "PK\x03\x04" version flags:streamed_flags method:streamed_method timestamp placeholders
        names:names data:data[le(method)] "PK\x07\x08" crc:u32 packed:u32 size:u32 where {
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
