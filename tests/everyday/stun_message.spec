// A STUN binding request with padded attributes and an optional fingerprint.
use std.binary;

start = message:head_and_attributes check:fingerprint? where {
    require message_length: be(message.length) == len(self) - 20;
    require fingerprint_matches: present(check) implies be(check.value) == crc32(message) ^ 0x5354554e;
};

head_and_attributes = b"\x00\x01" length:u16 b"\x21\x12\xa4\x42" rb"[\x00-\xff]{12}" attributes:attribute* where {
    require attribute_once: distinct([be(a.kind) for a in attributes]);
};

attribute = kind:(b"\x00\x06" | b"\x00\x14" | b"\x80\x22") size:u16 value:r"[a-z0-9:.]+" pad:rb"\x00{0,3}" where {
        require attribute_length: be(size) == len(value);
        require aligned: len(self) % 4 == 0;
    }
    | kind:b"\x00\x24" size:u16 priority:u32 where { require attribute_length: be(size) == 4; };

fingerprint = b"\x80\x28\x00\x04" value:u32;
