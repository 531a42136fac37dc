// A log of FIX 4.2 messages: heartbeats and new orders, one to a line.
use std.checksums;
use std.numbers;

start = messages:message+ where {
    require sequence: forall i in range(1, count(messages)): messages[i].number == messages[i - 1].number + 1;
};

message = covered:framed "10=" check:r"[0-9]{3}" "\x01\n" where {
    let number = int(covered.content.seq);
    require checksum: int(check) == sum8(covered);
};

framed = "8=FIX.4.2\x019=" size:natural "\x01" content:body where { require body_length: int(size) == len(content); };

body = "35=0\x0134=" seq:natural "\x01"
    | "35=D\x0134=" seq:natural "\x0111=" id:order_id "\x0155=" r"[A-Z]{1,4}" "\x0154=" r"[12]" "\x0140=" kind:r"[12]" "\x01" ("44=" price:r"[0-9]+\.[0-9]{2}" "\x01")? where {
        require price_only_for_limit: present(price) == (kind == "2");
    };

order_id = r"[A-Z0-9]{1,6}";

require order_id_unique: distinct([text(o) for o in start..order_id]);
