// DNS queries and responses, as they are sent (RFC 1035 section 4, RFC 3596).

use std.binary;

set extension = "dns";
set size = 200;
set max_repeat = 30;

/// By offset, the length of each name that a pointer may lead to.
names suffixes: int;

start = id:u16 bits<response:1, opcode:4, authoritative:1, truncated:1, recursion_desired:1>
    bits<recursion_available:1, reserved:1, authentic:1, checking_disabled:1, rcode:4>
    question_count:u16 answer_count:u16 authority_count:u16 additional_count:u16
    questions:question{be(question_count)} answers:record{be(answer_count)}
    authorities:record{be(authority_count)} additionals:record{be(additional_count)} where {
        /// The reserved bit is zero.
        require reserved_zero: reserved == 0;
        // An update (5) gives the sections other meanings.
        prefer opcode <= 2 and be(question_count) in [1, 2];
        prefer be(answer_count) <= 6 and be(authority_count) <= 2 and be(additional_count) <= 3;
        prefer response == 0 implies be(answer_count) == 0;
    };

question = domain kind:u16 class:u16 where { prefer be(kind) in [1, 2, 5, 6, 12, 15, 16, 28, 255] and be(class) == 1; };

domain = n:name where {
    /// A name has at most 255 bytes, with those that its pointer stands for.
    require name_length: n.length <= 255;
};

name = root:b"\x00" where {
    let length = 1;
    declare suffixes[offset(root)] = length;
}
    | @3 l:label rest:name where {
        let length = len(l) + rest.length;
        declare suffixes[offset(l)] = length;
    }
    | @2 p:rb"[\xc0-\xff][\x00-\xff]" where {
        /// A pointer leads to a label of an earlier name, which may be the empty one at its end.
        require pointer_leads_back: be(p) - 0xc000 in suffixes;
        let length = suffixes[be(p) - 0xc000];
        declare suffixes[offset(p)] = length;
    };

label = size:rb"[\x01-\xbf]" (r"[a-z0-9]" | @0 byte){be(size)} where {
    /// A label has at most 63 bytes.
    require label_length: be(size) <= 63;
};

record = domain (
    @4 b"\x00\x01\x00\x01" ttl ipv4
    | @2 b"\x00\x1c\x00\x01" ttl ipv6
    | @4 rb"\x00[\x02\x05\x0c]\x00\x01" ttl host
    | b"\x00\x06\x00\x01" ttl authority[1]
    | b"\x00\x0f\x00\x01" ttl exchange[1]
    | b"\x00\x10\x00\x01" ttl texts
    // MD, MF, MB, MG, MR and DNAME; AFSDB, RT and KX; MINFO and RP; SRV. A pointer may lead into their names.
    | @0 rb"\x00[\x03\x04\x07-\x09\x27]\x00\x01" ttl host
    | @0 rb"\x00[\x12\x15\x24]\x00\x01" ttl exchange[1]
    | @0 rb"\x00[\x0e\x11]\x00\x01" ttl authority[0]
    | @0 b"\x00\x21\x00\x01" ttl exchange[3]
    | other ttl length:u16 byte{be(length)}
);

// Types for private use are generated.
other = kind:(rb"\xff[\x00-\xfe]" | @0 u16) class:(b"\x00\x01" | @0 u16) where {
    when be(kind) not in [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 14, 15, 16, 17, 18, 21, 28, 33, 36, 39] or be(class) != 1;
};

// A sender leaves the top bit clear, and a receiver takes a time that has it set for 0 (RFC 2181 section 8).
ttl = rb"[\x00-\x7f][\x00-\xff]{3}" | @0 u32;

ipv4 = length:u16 byte{be(length)} where {
    /// The data of an A record are 4 bytes.
    require ipv4_length: be(length) == 4;
};

ipv6 = length:u16 byte{be(length)} where {
    /// The data of an AAAA record are 16 bytes.
    require ipv6_length: be(length) == 16;
};

/// NS, CNAME and PTR.
host = length:u16 data:domain where {
    /// A record's length counts the bytes of its data.
    require data_length: be(length) == len(data);
};

authority[timers: int] = length:u16 data:(domain domain (u32 ttl{4}){timers}) where { require data_length: be(length) == len(data); };
exchange[numbers: int] = length:u16 data:(u16{numbers} domain) where { require data_length: be(length) == len(data); };
texts = length:u16 data:string+ where { require data_length: be(length) == len(data); };

string = size:u8 characters:(r"[ -~]" | @0 byte)* where {
    /// A string's length counts its bytes.
    require string_length: be(size) == count(characters);
};
