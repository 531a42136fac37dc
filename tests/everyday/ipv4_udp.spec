// An IPv4 packet (RFC 791) that carries one whole UDP datagram (RFC 768).
use std.binary;
use std.checksums;

start = ip:ip_header udp:datagram where {
    require total_length: be(ip.total_length) == len(ip) + len(udp);
    let pseudo = ip.source ++ ip.destination ++ b"\x00\x11" ++ udp.length;
    /// Zero means that the sender computed no checksum.
    require udp_checksum: be(udp.checksum) == 0 or internet_checksum(pseudo ++ text(udp)) == 0;
};

ip_header = bits<version:4, ihl:4> tos:u8 total_length:u16
    id:u16 bits<reserved:1, dont_fragment:1, more_fragments:1, fragment_offset:13>
    ttl:u8 protocol:b"\x11" checksum:u16
    source:u32 destination:u32 options:option_word{0,10} where {
    require version_4: version == 4;
    require header_length: ihl * 4 == len(self);
    require not_a_fragment: reserved == 0 and more_fragments == 0 and fragment_offset == 0;
    require alive: be(ttl) > 0;
    /// The one's complement sum of the header is all ones.
    require header_checksum: internet_checksum(self) == 0;
};

// No-operation padding, router alert, and stream id.
option_word = b"\x01\x01\x01\x01" | b"\x94\x04\x00\x00" | b"\x88\x04" u16;

datagram = source_port:u16 destination_port:u16 length:u16 checksum:u16 payload:blob where {
    require udp_length: be(length) == 8 + len(payload);
};
