// The input of the adapters' examples. A byte mutator rarely gets past its checksums.
use std.binary;

start = packet+;
packet = kind:r"[A-H]" size:u8 payload:r"[a-z]*" check:u32 where {
    require size_matches: be(size) == len(payload);
    require checksum_matches: be(check) == crc32(kind ++ payload);
};
