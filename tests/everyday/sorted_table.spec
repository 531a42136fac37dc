// A sorted string table: compressed values under ascending keys, and a footer with a count and a CRC.
use std.binary;

start = "SST1" block:entries b"\xff" total:u16 crc:u32 where {
    require entry_count: be(total) == count(block.items);
    require block_crc: be(crc) == crc32(block);
};

entries = items:entry+ where {
    require keys_ascend: forall i in range(1, count(items)): text(items[i - 1].key) < text(items[i].key);
};

entry = key:r"[a-z]{1,12}" b"\x00" raw_size:u16 packed_size:u16 packed:zlib<value> where {
        require raw_size: be(raw_size) == len(packed.content);
        require packed_size: be(packed_size) == len(packed);
    }
    | key:r"[a-z]{1,12}" b"\x01";  // a tombstone

value = r"[ -~]*";
