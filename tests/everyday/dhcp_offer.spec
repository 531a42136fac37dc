// The options field of a DHCP offer: the magic cookie, tagged options in any order, and the end mark.
use std.binary;

start = b"\x63\x82\x53\x63" b"\x35\x01\x02" options:option* b"\xff" where {
    let codes = [be(o.code) for o in options];
    require option_once: distinct(codes);
    require required_options: forall c in [51, 54]: c in codes;
    require renewal_before_expiry: forall t in options: forall l in options: be(t.code) == 58 and be(l.code) == 51 implies be(t.seconds) < be(l.seconds);
};

option = code:b"\x01" b"\x04" mask:u32 where {
        require contiguous_mask: exists n in range(8, 31): be(mask) == 0x100000000 - (1 << (32 - n));
    }
    | code:(b"\x03" | b"\x06") size:u8 addresses:address+ where { require option_length: be(size) == 4 * count(addresses); }
    | code:b"\x0f" size:u8 domain:r"[a-z]+\.(com|org|lan)" where { require option_length: be(size) == len(domain); }
    | code:(b"\x33" | b"\x3a") b"\x04" seconds:u32
    | code:b"\x36" b"\x04" address;

address = b"\x0a" u24 | b"\xc0\xa8" u16;
