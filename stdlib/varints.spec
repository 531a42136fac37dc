// Integers whose width depends on their value. Each rule has the attribute `value`.

/// Seven bits to a byte, lowest first; the top bit says that more follow. Also Protocol Buffers' and MQTT's.
fn unsigned_leb128(x: text) -> int = sum([(bytes(x)[i] & 0x7f) << 7 * i for i in range(len(x))]);
fn signed_leb128(x: text) -> int = unsigned_leb128(x) - ((bytes(x)[len(x) - 1] & 0x40) << 7 * len(x) - 6);
/// 0, 1, 2, 3 stand for 0, -1, 1, -2.
fn unzigzag(n: int) -> int = if n % 2 == 0 then n / 2 else -(n + 1) / 2;
/// Seven bits to a byte, highest first.
fn base128(x: text) -> int = sum([(bytes(x)[i] & 0x7f) << 7 * (len(x) - 1 - i) for i in range(len(x))]);

// Most are indices and counts, so most are small.
uleb32 = (@24 rb"[\x00-\x03]" | @6 rb"[\x04-\x7f]" | rb"[\x80-\xff]{1,3}[\x00-\x7f]|[\x80-\xff]{4}[\x00-\x0f]") where {
    let value = unsigned_leb128(self);
};
uleb64 = rb"[\x80-\xff]{0,8}[\x00-\x7f]|[\x80-\xff]{9}[\x00\x01]" where { let value = unsigned_leb128(self); };
sleb32 = rb"[\x80-\xff]{0,3}[\x00-\x7f]|[\x80-\xff]{4}[\x00-\x07\x78-\x7f]" where { let value = signed_leb128(self); };
sleb64 = rb"[\x80-\xff]{0,8}[\x00-\x7f]|[\x80-\xff]{9}[\x00\x7f]" where { let value = signed_leb128(self); };
zigzag32 = n:uleb32 where { let value = unzigzag(n.value); };
zigzag64 = n:uleb64 where { let value = unzigzag(n.value); };

/// MIDI's variable-length quantity.
midi_varint = rb"[\x80-\xff]{0,3}[\x00-\x7f]" where { let value = base128(self); };

/// MQTT's variable byte integer, which has no needless byte.
mqtt_varint = rb"[\x00-\x7f]|[\x80-\xff]{1,3}[\x01-\x7f]" where { let value = unsigned_leb128(self); };

/// A length in DER, which has no needless byte, of up to four bytes.
der_length = n:rb"[\x00-\x7f]" where { let value = be(n); }
    | b"\x81" n:rb"[\x80-\xff]" where { let value = be(n); }
    | b"\x82" n:rb"[\x01-\xff][\x00-\xff]" where { let value = be(n); }
    | b"\x83" n:rb"[\x01-\xff][\x00-\xff]{2}" where { let value = be(n); }
    | b"\x84" n:rb"[\x01-\xff][\x00-\xff]{3}" where { let value = be(n); };
