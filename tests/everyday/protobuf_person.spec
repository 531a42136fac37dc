// The protobuf wire form of Person { required int32 id = 1; optional string name = 2; repeated Phone phones = 3; }.
fn varint_value(bs: [int]) -> int = sum([(bs[i] & 0x7f) << (7 * i) for i in range(count(bs))]);

start = (id_field | name_field | phone_field)+;

id_field = b"\x08" v:varint where { require id_is_int32: v.value < 1 << 31; };
name_field = b"\x12" string;
phone_field = b"\x1a" size:varint body:phone where { require message_length: size.value == len(body); };
phone = b"\x0a" string b"\x10" rb"[\x00-\x02]";

string = size:varint content:r"[A-Za-z0-9 ]*" where { require string_length: size.value == len(content); };

varint = raw:rb"([\x80-\xff]{1,4}[\x01-\x7f])|[\x00-\x7f]" where { let value = varint_value(bytes(raw)); };

require id_exactly_once: count(start..id_field) == 1;
require name_at_most_once: count(start..name_field) <= 1;
