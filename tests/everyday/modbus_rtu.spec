// One Modbus RTU request: read registers, write one, or write several, with a CRC-16.
use std.binary;

fn shift(crc: int, n: int) -> int =
    if n == 0 then crc else shift(if crc & 1 == 1 then (crc >> 1) ^ 0xa001 else crc >> 1, n - 1);
fn crc16(bs: [int], i: int, crc: int) -> int =
    if i == count(bs) then crc else crc16(bs, i + 1, shift(crc ^ bs[i], 8));

start = unit:u8 request:pdu crc:u16 where {
    require unit_range: 1 <= be(unit) <= 247;
    require crc_matches: le(crc) == crc16(bytes(unit ++ request), 0, 0xffff);
};

pdu = b"\x03" first:u16 quantity:u16 where {
        require quantity_range: 1 <= be(quantity) <= 125;
        require address_space: be(first) + be(quantity) <= 65536;
    }
    | b"\x06" u16 u16
    | b"\x10" first:u16 quantity:u16 size:u8 registers:u16* where {
        require quantity_range: 1 <= be(quantity) <= 123;
        require address_space: be(first) + be(quantity) <= 65536;
        require byte_count: be(size) == 2 * be(quantity);
        require register_count: count(registers) == be(quantity);
    };
