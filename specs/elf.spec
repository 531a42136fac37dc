// 64-bit little-endian ELF objects and executables (System V ABI, chapters 4 and 5), with the program
// headers after the file's header and the section headers at its end, as linkers write them.

use std.binary;

set extension = "elf";
set size = 1200;
set max_repeat = 8;

const EXECUTABLE = 2;
const SHARED = 3;

const NULL = 0;
const PROGBITS = 1;
const SYMTAB = 2;
const STRTAB = 3;
const RELA = 4;
const NOBITS = 8;
const DYNSYM = 11;
const LOAD = 1;

/// A section, as the generated contents have laid it out.
type Part = Part(kind: int, offset: int, size: int, link: int, info: int);

/// The sections so far, by index.
names sections: ();
/// The address of the latest loadable segment, under the key 0.
names loaded: int;

start = b"\x7fELF\x02\x01" ident_version:u8 (b"\x00" | @0 u8) (b"\x00"{8} | @0 u64)
    kind:u16 machine:u16 version:u32 entry:u64 segments_at:u64 sections_at:u64 flags:u32
    header_size:u16 segment_size:u16 segment_count:u16 section_size:u16 section_count:u16 names_index:u16
    segments:segment{le(segment_count)} body:contents
    table:section[text(body), 64 + len(segments), body.parts, le(section_count)]{le(section_count)} where {
        /// The offset of the section headers is theirs, or 0 if there are none.
        require section_headers_offset: le(sections_at) == offset(table) * min(le(section_count), 1);
        /// An executable or a shared library has program headers.
        require segments_present: le(kind) in [EXECUTABLE, SHARED] implies le(segment_count) > 0;
        /// In a file that only its segments describe, the bytes of the loadable ones are there.
        require segment_in_file: le(section_count) == 0 implies forall s in segments: s.end <= offset(table);

        /// The version is 1.
        require current_version: le(ident_version) == 1 and le(version) == 1;
        /// The file is relocatable, executable, shared or a core.
        require known_file_type: 1 <= le(kind) <= 4;
        /// The header has 64 bytes.
        require header_size: le(header_size) == 64;
        /// A program header has 56 bytes.
        require program_header_size: le(segment_count) > 0 implies le(segment_size) == 56;
        /// A section header has 64 bytes.
        require section_header_size: le(section_count) > 0 implies le(section_size) == 64;
        /// The offset of the program headers is theirs, or 0 if there are none.
        require program_headers_offset: le(segments_at) == (if le(segment_count) > 0 then 64 else 0);
        /// The sections' names are in a string table, unless its index is 0.
        require names_in_string_table: le(names_index) == 0 or le(names_index) < count(table) and table[le(names_index)].type == STRTAB;
        /// The section headers start at a multiple of 8.
        require section_headers_aligned: le(section_count) > 0 implies offset(table) % 8 == 0;
        let linked = [s for s in table if le(s.link) < count(table)];
        /// A symbol's name starts inside its string table.
        require symbol_name: forall s in linked: s.type in [SYMTAB, DYNSYM] implies
            forall name in column(s.data, 0): name < max(1, len(table[le(s.link)].data));
        /// A relocation names a symbol of its table.
        require relocation_symbol: forall s in linked: s.type == RELA implies
            forall index in column(s.data, 12): index < max(1, len(table[le(s.link)].data) / 24);
        prefer le(machine) == 62 and le(flags) == 0 and le(kind) != 4 and le(segment_count) <= 3;
        prefer le(segment_count) == 0 or le(kind) != 1;
        // The code is random, so there is no entry point.
        prefer le(entry) == 0;
        prefer le(section_count) == 5 and (le(names_index) == 2 or le(names_index) > 4);
    };

/// The 32 bits at one offset of each symbol or relocation in a table.
fn column(data: text, at: int) -> [int] = [le(data[24 * i + at:24 * i + at + 4]) for i in range(len(data) / 24)];

// Generated segments are loadable, start in the file's headers, and are too small to overlap in memory.
segment = kind:(b"\x01\x00\x00\x00" | @0 u32) flags:u32 at:(rb"[\x00\x08\x40]\x00{7}" | @0 u64)
    address:(low:(rb"[\x00\x08\x40][\x00\x10\x20\x40]" | @0 u16) high:(rb"[\x01-\xff]\x00{5}" | @0 rb"[\x00-\xff]{6}")) u64
    file_size:u64 memory_size:u64 align:u64 where {
        /// A segment is no larger in the file than in memory.
        require segment_fits_memory: le(kind) == LOAD implies le(file_size) <= le(memory_size);
        /// An alignment is 0 or a power of two.
        require segment_alignment: le(align) in ALIGNMENTS;
        /// A loadable segment's address and offset are congruent modulo the size of a page, and modulo its alignment.
        require segment_congruent: le(kind) == LOAD implies le(low) % 4096 == le(at) % 4096;
        require segment_congruent: le(kind) == LOAD and le(align) > 4096 implies (le(address) - le(at)) % le(align) == 0;
        let previous = if 0 in loaded then loaded[0] else 0;
        /// Loadable segments come in the order of their addresses.
        require loads_ascending: le(kind) == LOAD implies le(address) >= previous;
        let end = if le(kind) == LOAD and le(file_size) > 0 then le(at) + le(file_size) else 0;
        declare loaded[0] = le(address) if le(kind) == LOAD;
        prefer le(flags) <= 7 and le(file_size) <= 400 and 1 <= le(memory_size) <= 0x8000;
        prefer le(high) != previous >> 16;
        prefer le(align) in [0, 1, 4, 8, 16, 24];
    };

const ALIGNMENTS = [
    0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15, 1 << 16,
    1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22, 1 << 23, 1 << 24, 1 << 25, 1 << 26, 1 << 27, 1 << 28, 1 << 29, 1 << 30,
];

// The section headers say what the bytes between the two tables are. Generated ones are code, a
// string table, symbols and relocations.
contents = @0 blob where { let parts: [Part] = []; }
    | code:code strings:strings padding[len(code) + len(strings)]
        symbols:(b"\x00"{24} symbol[len(strings)]+) relocations:relocation[len(symbols) / 24]+ where {
        let parts = [
            Part(NULL, 0, 0, 0, 0),
            Part(PROGBITS, offset(code), len(code), 0, 0),
            Part(STRTAB, offset(strings), len(strings), 0, 0),
            Part(SYMTAB, offset(symbols), len(symbols), 2, 1),
            Part(RELA, offset(relocations), len(relocations), 3, 1),
        ];
    };

padding[before: int] = b"\x00"{-before % 8} (@30 "" | b"\x00"{4});

code = byte{16,};
strings = b"\x00" (r"\.?[a-z]{7,12}" b"\x00")+;

// A global or weak symbol, which is undefined or in the code.
symbol[strings: int] = index[strings] rb"[\x10-\x12\x20-\x22]" rb"[\x00-\x03]" rb"[\x00\x01]\x00" rb"[\x00-\x07]\x00{7}" rb"[\x00-\x08]\x00{7}";
relocation[symbols: int] = rb"[\x00-\x04]\x00{7}" rb"[\x02\x04\x0a\x0b]\x00{3}" index[symbols] u64;

// Mostly one of so many.
index[total: int] = @200 n:u32 where { prefer le(n) < total; } | u32;

section[body: text, base: int, parts: [Part], total: int] =
    name:u32 kind:u32 flags:u64 address:u64 at:u64 size:u64 link:u32 info:u32 align:u64 entry_size:u64 where {
        let part = if count(sections) < count(parts) then parts[count(sections)] else none;
        let type = le(kind);
        prefer le(kind) == part.kind and le(size) == part.size;
        prefer le(name) <= 8 and le(address) == 0 and le(flags) == (if part.kind == PROGBITS then 6 else if part.kind == RELA then 0x40 else 0);
        prefer le(at) == part.offset or le(at) > 0x100000 and part.kind != NULL;
        prefer le(info) == part.info or le(info) > 4 and part.kind == RELA;
        prefer le(link) == part.link or le(link) > 4 and part.link > 0;
        prefer part.kind in [SYMTAB, RELA] or le(entry_size) == 0;
        prefer le(align) in (if part.kind == STRTAB then [0, 1, 24] else if part.kind in [SYMTAB, RELA] then [8, 24] else [0, 1, 4, 8, 24]);
        /// The first section header is empty.
        require first_section_null: count(sections) == 0 implies type == NULL and le(name) == 0 and le(align) == 0;
        /// A section's bytes lie in the file, between the tables of headers.
        require section_in_file: type in [NULL, NOBITS] or base <= le(at) and le(at) + le(size) <= base + len(body);
        let data = if type in [SYMTAB, DYNSYM, STRTAB, RELA] then body[le(at) - base:le(at) - base + le(size)] else "";
        /// An alignment is 0 or a power of two.
        require section_alignment: le(align) in ALIGNMENTS;
        /// Symbols and relocations are linked to a section of the file.
        require link_exists: type in [SYMTAB, DYNSYM, RELA] implies le(link) < total;
        /// Relocations apply to a section of the file, or to none.
        require relocated_section_exists: type == RELA implies le(info) < total;
        /// A symbol has 24 bytes.
        require symbol_size: type in [SYMTAB, DYNSYM] implies le(entry_size) == 24;
        /// A relocation with an addend has 24 bytes.
        require relocation_size: type == RELA implies le(entry_size) == 24;
        declare sections[count(sections)];
    };
